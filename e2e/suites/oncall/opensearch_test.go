package oncall_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/search"
)

func startOpenSearch(t *testing.T) (*search.Cluster, lab.App) {
	c := search.OpenSearch(lab.New(t))
	c.ThreeNodes()
	app := c.Env.Deploy(search.Dir)
	c.Start(app)
	return c, app
}

// outlast waits for a time that the product itself was told to count.
func outlast(env *lab.Env, what string, end time.Time) {
	env.Await(what, func() error {
		if left := time.Until(end); left > 0 {
			return fmt.Errorf("%s is left", left)
		}
		return nil
	})
}

func TestOpenSearchOverrideGetsAFixIntoARedClusterAndExpires(t *testing.T) {
	t.Parallel()
	const lifted = 45 * time.Second
	c, app := startOpenSearch(t)
	env, observer := c.Env, c.Env.Observe()
	// The index asks for an attribute that only a restart can give a node.
	c.CreateIndex("orders", 1, 1, `"routing.allocation.require.disk":"ssd"`)
	c.AwaitHealth("red")

	env.Repo.Write(c.ConfigFile(), env.Repo.Read(c.ConfigFile())+"node.attr.disk: ssd\n")
	fix := app.Commit("Give the nodes the attribute")
	c.AwaitMessage("node", "the cluster is red")
	require.Empty(t, observer.Report().Deletions)

	result := env.Rackwave("override", "cluster-red", "--for", lifted.String(), "--namespace", env.Namespace)
	expiry := time.Now().Add(lifted)
	require.Zero(t, result.Status, result.Stderr)
	require.NoError(t, app.Await(fix).Err())
	assert.Equal(t, "green", c.Health())
	assert.Equal(t, 1, observer.Report().MostDown, "the other rules still held")
	assert.Contains(t, env.Kubectl("get", "events", "--field-selector=involvedObject.kind=ConfigMap"), "cluster-red")

	outlast(env, "the override to expire", expiry)
	uids := env.UIDs()
	c.CreateIndex("archive", 1, 0, `"routing.allocation.require.disk":"tape"`)
	c.AwaitHealth("red")
	c.ChangeSharedSetting(15)
	c.SetTimeouts("stall: 10s")
	assert.ErrorContains(t, app.Push("Change a setting").Err(), "the cluster is red")
	assert.Equal(t, uids, env.UIDs())
}

func TestOpenSearchRecoveryOutlastsTheStallTimeoutOnlyWhileItMoves(t *testing.T) {
	t.Parallel()
	const stall = 30 * time.Second
	c, app := startOpenSearch(t)
	env, observer := c.Env, c.Env.Observe()
	c.CreateIndex("orders", 1, 0)
	c.AwaitGreen()
	documents := c.Fill("orders", 4000)
	c.SetTimeouts("stall: " + stall.String())

	c.Throttle("100kb")
	c.ChangeSharedSetting(15)
	c.Do("PUT", "/orders/_settings", `{"number_of_replicas":1}`, nil)
	change := app.Commit("Change a setting during a slow recovery")
	c.AwaitMessage("node", "still recovering")
	outlast(env, "the stall timeout to pass", time.Now().Add(stall+stall/3))
	c.AwaitMessage("node", "MiB left")
	require.Empty(t, observer.Report().Deletions)
	c.Throttle("40mb")
	require.NoError(t, app.Await(change).Err())
	assert.Len(t, observer.Report().Deletions, 3)
	assert.Zero(t, c.Missing("orders", documents))

	c.Throttle("1b")
	c.ChangeSharedSetting(20)
	c.SetTimeouts("stall: 10s")
	c.Do("PUT", "/orders/_settings", `{"number_of_replicas":2}`, nil)
	assert.ErrorContains(t, app.Push("Change a setting during a recovery that stands still").Err(), "no progress for 10s")
	assert.Len(t, observer.Report().Deletions, 3)
}
