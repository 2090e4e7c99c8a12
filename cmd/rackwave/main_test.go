package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

type result struct {
	status         int
	stdout, stderr string
}

// rackwave runs the program in process.
func rackwave(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	status := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

func TestAnUnknownFlagIsStatus2WithOneMessage(t *testing.T) {
	assert.Equal(t, result{2, "", "rackwave: unknown flag: --nonsense\n"}, rackwave(t, "", "--nonsense"))
}
