package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func TestASignalEndsACommandThatWaitsForInput(t *testing.T) {
	const child = "RACKWAVE_TEST_MAIN"
	if os.Getenv(child) != "" {
		os.Args = []string{"rackwave", "render", "-"}
		main()
	}
	var stderr strings.Builder
	program := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	program.Env, program.Stderr = append(os.Environ(), child+"=1"), &stderr
	input, err := program.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, program.Start())
	// This is more than a pipe holds, so the command has begun to read when it returns.
	_, err = input.Write(make([]byte, 1<<20))
	require.NoError(t, err)

	require.NoError(t, program.Process.Signal(os.Interrupt))
	assert.EqualError(t, program.Wait(), "exit status 2")
	assert.Equal(t, "rackwave: interrupted\n", stderr.String())
}
