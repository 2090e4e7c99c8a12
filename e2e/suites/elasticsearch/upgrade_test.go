package elasticsearch

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/search"
)

//go:embed testdata/hold.yaml
var holdData0 string

func TestAnUpgradeGetsPastTheYellowOfMixedVersions(t *testing.T) {
	t.Parallel()
	for i, to := range versions[1:] {
		t.Run(versions[i]+"-"+to, func(t *testing.T) { upgrade(t, versions[i], to) })
	}
}

func upgrade(t *testing.T, from, to string) {
	t.Parallel()
	env := lab.New(t)
	c := search.Elasticsearch(env)
	c.Scale("masters", 3)
	c.SetVersion(from)
	c.KeepOwnProbe()
	// The driver, and not the order of the racks, must put the masters last.
	env.Repo.Replace(search.ExampleDir+"/rackwave.yaml", "[data, coordinating, masters]", "[masters, coordinating, data]")
	app := env.Deploy(search.Dir)
	c.Start(app)
	c.CreateIndex("orders", 2, 1)
	c.AwaitGreen()
	settings, elected := c.SetUsersSettings(), c.Elected()
	observer, client := env.Observe(), c.StartClient("orders")

	env.Apply(holdData0)
	c.SetVersion(to)
	revision := app.Commit("Upgrade")
	observer.AwaitDeletions(1)
	env.AwaitReady(6)
	c.CreateIndex("mixed", 2, 1)
	env.Await("a replica that the old node may not take", func() error {
		var explanation struct {
			Nodes []struct{ Deciders []struct{ Decider string } } `json:"node_allocation_decisions"`
		}
		c.Do("GET", "/_cluster/health?wait_for_no_initializing_shards=true&wait_for_events=languid", "", nil)
		c.Do("GET", "/_cluster/allocation/explain", "", &explanation)
		return search.Equal(true, strings.Contains(fmt.Sprint(explanation), "node_version"))
	})
	require.Equal(t, "yellow", c.Health())
	env.Kubectl("delete", "poddisruptionbudget", "hold")

	require.NoError(t, app.Await(revision).Err())
	report, traffic := observer.Report(), client.Stop()
	assert.Equal(t, []string{"data", "coordinating", "masters"}, report.Racks())
	require.Len(t, report.Deletions, 6)
	assert.Equal(t, elected, report.Deletions[5].Pod)
	assert.Equal(t, 1, report.MostDown)
	assert.Zero(t, traffic.Colours["red"])
	assert.Zero(t, traffic.Lost)
	assert.Equal(t, settings, c.Settings())
	assert.Equal(t, "green", c.Health())
	var nodes []struct{ Name, Version string }
	c.Do("GET", "/_cat/nodes?format=json&h=name,version", "", &nodes)
	for _, node := range nodes {
		assert.Equal(t, to, node.Version, node.Name)
	}
}
