package lab

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab/tools"
)

// Repo is a test's git repository. Paths are relative to its root.
type Repo struct {
	Dir string
	t   T
}

// Branch is the branch that engines follow.
const Branch = "main"

func newRepo(e *Env) *Repo {
	r := &Repo{Dir: filepath.Join(e.Dir, "repos", e.Namespace), t: e.T}
	require.NoError(e.T, os.MkdirAll(r.Dir, 0o755))
	r.Git("init", "--initial-branch", Branch)
	return r
}

// Write creates or replaces a file.
func (r *Repo) Write(path, content string) {
	r.t.Helper()
	path = filepath.Join(r.Dir, path)
	require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(r.t, os.WriteFile(path, []byte(content), 0o644))
}

// Read returns a file's content.
func (r *Repo) Read(path string) string {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, path))
	require.NoError(r.t, err)
	return string(content)
}

// Replace replaces every occurrence of a text, which the file must hold.
func (r *Repo) Replace(path, old, replacement string) {
	r.t.Helper()
	content := r.Read(path)
	require.Contains(r.t, content, old, path)
	r.Write(path, strings.ReplaceAll(content, old, replacement))
}

// Remove removes a file or a folder.
func (r *Repo) Remove(path string) {
	r.t.Helper()
	require.NoError(r.t, os.RemoveAll(filepath.Join(r.Dir, path)))
}

// Copy copies a folder of Rackwave's own checkout, such as "examples/generic", into the repository.
func (r *Repo) Copy(source, dir string) {
	r.t.Helper()
	require.NoError(r.t, os.CopyFS(filepath.Join(r.Dir, dir), os.DirFS(filepath.Join(tools.Checkout(), source))))
}

// Commit commits every file and returns the revision. Tests call App.Commit, which also tells the engine.
func (r *Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--allow-empty", "--message", message)
	return r.Head()
}

// Head returns the newest revision.
func (r *Repo) Head() string {
	r.t.Helper()
	return r.Git("rev-parse", "HEAD")
}

// Git runs git in the repository and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	settings := []string{"-c", "user.name=lab", "-c", "user.email=lab@example.com", "-c", "commit.gpgSign=false", "-c", "core.hooksPath=/dev/null"}
	out, err := tools.Run(r.Dir, "git", append(settings, args...)...)
	require.NoError(r.t, err)
	return out
}
