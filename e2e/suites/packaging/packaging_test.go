// Package packaging_test installs the newest commit in each way that the docs give, and
// uses the result away from the checkout. It needs no cluster.
package packaging_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab/tools"
)

const module = "github.com/rackwave/rackwave"

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	out, err := tools.Run(dir, program, args...)
	require.NoError(t, err)
	return out
}

func clone(t *testing.T) string {
	dir := t.TempDir()
	run(t, dir, "git", "clone", "--quiet", tools.Checkout(), ".")
	return dir
}

func TestTheArchiveRendersItsExample(t *testing.T) {
	repo, name := clone(t), "rackwave-v1.2.3-linux-"+runtime.GOARCH
	run(t, repo, "env", "VERSION=v1.2.3", "scripts/dist.sh", "linux/"+runtime.GOARCH)
	assert.Equal(t, name+".tar.gz: OK", run(t, filepath.Join(repo, "dist"), "sha256sum", "--check", "SHA256SUMS"))

	away := t.TempDir()
	run(t, away, "tar", "--strip-components=1", "-xf", filepath.Join(repo, "dist", name+".tar.gz"))
	require.NoError(t, os.RemoveAll(repo))
	assert.Contains(t, run(t, away, "./rackwave", "version"), "v1.2.3")
	assert.Contains(t, run(t, away, "./rackwave", "render", "examples/cassandra"), "image: rackwave:v1.2.3")

	program, err := elf.Open(filepath.Join(away, "rackwave"))
	require.NoError(t, err)
	defer program.Close()
	assert.Nil(t, program.Section(".interp"), "it is linked dynamically")
}

func TestGoInstallFromGitRendersAnExample(t *testing.T) {
	repo, away := clone(t), t.TempDir()
	commit := run(t, repo, "git", "rev-parse", "HEAD")
	// The flags are those of the archive, whose compiled packages it can then use.
	run(t, away, "env", "GOBIN="+away, "GOPRIVATE="+module, "CGO_ENABLED=0", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repo+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"go", "install", "-trimpath", module+"/cmd/rackwave@"+commit)
	require.NoError(t, os.CopyFS(filepath.Join(away, "db"), os.DirFS(filepath.Join(repo, "examples/redis"))))
	require.NoError(t, os.RemoveAll(repo))

	assert.Contains(t, run(t, away, "./rackwave", "version"), commit[:12])
	assert.Contains(t, run(t, away, "./rackwave", "render", "db"), "cache-rackwave-settle")
}
