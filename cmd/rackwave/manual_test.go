package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/rackwave/rackwave/internal/group"
)

// inManual gives the first group of each match of a pattern in the README and the docs, from the checkout's root.
func inManual(t *testing.T, pattern string, check func(page, match string)) {
	t.Chdir("../..")
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	found := 0
	for _, page := range append(pages, "README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
			check(page, match[1])
			found++
		}
	}
	require.NotZero(t, found)
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	inManual(t, `\]\(([^):#]+)[)#]`, func(page, target string) {
		_, err := os.Stat(filepath.Join(filepath.Dir(page), target))
		assert.NoError(t, err, page)
	})
}

func TestTheManualsYAMLLoads(t *testing.T) {
	inManual(t, "(?s)```yaml\n(.*?)```", func(page, block string) {
		for document := range strings.SplitSeq(block, "\n---\n") {
			asJSON, err := yaml.YAMLToJSONStrict([]byte(document))
			if assert.NoError(t, err, page) && strings.Contains(document, "apiVersion: "+group.APIVersion) && strings.Contains(document, "racks:") {
				_, err := group.Parse(asJSON)
				assert.NoError(t, err, page)
			}
		}
	})
}

// A command that names only the project's examples is run. Any other needs the
// reader's own files or cluster, so only its name and flags are checked.
func TestTheManualsCommandsWork(t *testing.T) {
	inManual(t, "(?m)(?:^ *|`|go run ./cmd/)rackwave ([a-z][^`#|>\\\\\n]*)", func(page, line string) {
		args := strings.Fields(line)
		command, rest, err := newRoot().Find(args)
		if args[0] == "completion" || !assert.NoError(t, err, "%s: %s", page, line) {
			return
		}
		for _, arg := range rest {
			if name, isFlag := strings.CutPrefix(arg, "--"); isFlag {
				name, _, _ = strings.Cut(name, "=")
				assert.NotNil(t, command.Flag(name), "%s: %s", page, line)
			}
		}
		if args[0] == "render" && len(args) > 1 && strings.HasPrefix(args[1], "examples/") {
			got := rackwave(t, "", args...)
			assert.Zero(t, got.status, "%s: %s: %s", page, line, got.stderr)
		}
	})
}
