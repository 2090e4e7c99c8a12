package lab

import (
	"context"
	"fmt"
)

// Engine is Argo CD or Flux.
type Engine interface {
	// Install fetches or builds the engine's programs. Only its first call has a network.
	Install() error
	// Start starts the engine on a running cluster.
	Start(ctx context.Context, c *Cluster) error
	// Deploy makes the engine follow a folder of the test's repository, through Rackwave.
	// Nothing is committed or applied before the first Commit.
	Deploy(env *Env, dir string) App
	// DeployPlain does the same without Rackwave, for controls.
	DeployPlain(env *Env, dir string) App
}

// App is a folder that an engine keeps applied to a test's namespace.
// Its methods fail the test if the engine takes longer than Env.Timeout.
type App interface {
	// Commit commits the repository's files, tells the engine, and returns the revision.
	Commit(message string) string
	// Await waits until the engine has finished with a revision, one way or the other.
	Await(revision string) Outcome
	// Push is Commit and then Await.
	Push(message string) Outcome
	// Sync runs a full sync of the newest commit again, and awaits it.
	Sync() Outcome
}

// Outcome is how a sync ended.
type Outcome struct {
	Revision  string
	Succeeded bool
	// Message is what the engine shows about the sync and its resources.
	Message string
}

// Err is nil if the sync succeeded, and otherwise holds the message.
func (o Outcome) Err() error {
	if o.Succeeded {
		return nil
	}
	return fmt.Errorf("the sync of %.7s failed: %s", o.Revision, o.Message)
}
