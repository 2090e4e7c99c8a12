package elasticsearch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/search"
)

// crowded starts the example on a node that has no room for a fifth member.
func crowded(t *testing.T, deploy func(*lab.Env, string) lab.App) (*search.Cluster, lab.App) {
	env := lab.New(t)
	env.SetSlots(4)
	c := search.Elasticsearch(env)
	app := deploy(env, search.Dir)
	c.Start(app)
	c.CreateIndex("orders", 2, 1)
	c.AwaitGreen()
	return c, app
}

// scaleAndChange leaves the one master alone, whose restart would be an outage.
func scaleAndChange(c *search.Cluster) {
	c.Scale("data", 3)
	for _, rack := range []string{"data", "coordinating"} {
		c.Env.Repo.Replace(search.ExampleDir+"/"+rack+".yaml", "terminationGracePeriodSeconds: 120", "terminationGracePeriodSeconds: 150")
	}
}

func TestCoreAPendingPodHoldsTheRollUntilItIsScheduled(t *testing.T) {
	t.Parallel()
	c, app := crowded(t, (*lab.Env).Deploy)
	env, settings := c.Env, c.SetUsersSettings()
	observer, client := env.Observe(), c.StartClient("orders")

	scaleAndChange(c)
	c.SetTimeouts("broken: 10s")
	err := app.Push("Scale and change").Err()
	require.ErrorContains(t, err, "data-2")
	assert.ErrorContains(t, err, "Insufficient "+string(lab.Slot))
	assert.Empty(t, observer.Report().Deletions)
	pending := env.Pod("data-2")
	assert.Equal(t, "Unscheduled", lab.PodState(pending))

	env.SetSlots(5)
	env.AwaitReady(5)
	require.NoError(t, app.Sync().Err())
	report, traffic := observer.Report(), client.Stop()
	assert.Equal(t, []string{"data-1", "data-0", "coordinating-0"}, report.Order())
	assert.Equal(t, pending.UID, env.Pod("data-2").UID)
	assert.Equal(t, 1, report.MostDown)
	assert.Zero(t, traffic.Colours["red"])
	assert.Zero(t, traffic.Lost)
	assert.Equal(t, settings, c.Settings())
}

func TestWithoutRackwaveAPendingPodHoldsNoOtherPool(t *testing.T) {
	t.Parallel()
	c, app := crowded(t, (*lab.Env).DeployPlain)
	env, observer := c.Env, c.Env.Observe()
	require.NoError(t, c.Clients().Call(t.Context(), "GET", "/orders/_count", "", nil))
	// Otherwise the scheduler would choose which of two pods gets the room that one leaves.
	env.SetSlots(3)

	scaleAndChange(c)
	app.Commit("Scale and change")
	observer.AwaitDeletions(1)
	env.AwaitPod("coordinating-0", "left without room", func(pod *corev1.Pod) bool { return lab.PodState(pod) == "Unscheduled" })
	assert.Equal(t, "Unscheduled", lab.PodState(env.Pod("data-2")))
	assert.Error(t, c.Clients().Call(t.Context(), "GET", "/orders/_count", "", nil), "clients have lost their way in")
}
