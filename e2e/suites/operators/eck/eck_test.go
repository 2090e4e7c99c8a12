package eck_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
)

const (
	clustersFile = "app/clusters.yaml"
	groupFile    = "app/rackwave.yaml"
)

// twoClusters writes the clusters east and west, of one node each, and a group that has them as racks.
func twoClusters(t *testing.T) *lab.Env {
	env := lab.New(t)
	startOperator(env)
	read := func(name string) string {
		content, err := testdata.ReadFile("testdata/" + name)
		require.NoError(t, err)
		return string(content)
	}
	named := func(name string) string { return strings.Replace(read("cluster.yaml"), "NAME", name, 1) }
	env.Repo.Write(clustersFile, named("east")+"---\n"+named("west"))
	env.Repo.Write(groupFile, read("rackwave.yaml"))
	return env
}

func field(env *lab.Env, cluster, path string) string {
	return env.Kubectl("get", "elasticsearch", cluster, "--output=jsonpath={"+path+"}")
}

// awaitHealth waits until the health check says this of the live resources.
func awaitHealth(env *lab.Env, pattern string) {
	env.T.Helper()
	env.Await("the verdict "+pattern, func() error {
		if got := env.Rackwave("health", "live:", "--namespace", env.Namespace); !regexp.MustCompile(pattern).MatchString(got.Stdout) {
			return fmt.Errorf("%+v", got)
		}
		return nil
	})
}

func awaitGreen(env *lab.Env) {
	env.T.Helper()
	for _, cluster := range []string{"east", "west"} {
		awaitHealth(env, cluster+" +Healthy +green, and 1 of 1 nodes are available")
	}
}

func TestClustersRollInTurnAndAnInvalidSpecStopsAtTheFirst(t *testing.T) {
	env := twoClusters(t)
	app := env.Deploy("app")
	require.NoError(t, app.Push("Start").Err())
	assert.Len(t, env.ReadyMembers(), 2)
	awaitGreen(env)

	// With no room for its new pod, east stays in the middle of the change.
	observer, west := env.Observe(), field(env, "west", ".metadata.generation")
	env.SetSlots(1)
	env.Repo.Replace(clustersFile, "value: one", "value: two")
	revision := app.Commit("Change")
	observer.AwaitDeletions(1)
	awaitHealth(env, "east +Progressing +the phase is ApplyingChanges")
	env.Await("status to say why", func() error {
		if got := env.Rackwave("status", "--namespace", env.Namespace); !strings.Contains(got.Stdout, "east-es-all-0 is unschedulable: ") {
			return fmt.Errorf("%+v", got)
		}
		return nil
	})
	assert.Equal(t, west, field(env, "west", ".metadata.generation"))

	env.SetSlots(2)
	require.NoError(t, app.Await(revision).Err())
	assert.Len(t, env.ReadyMembers(), 2)
	report := observer.Report()
	assert.Equal(t, []string{"east-es-all-0", "west-es-all-0"}, report.Order())
	assert.Equal(t, 1, report.MostDown)
	awaitGreen(env)

	// The CRD admits any version, and the operator then refuses this one.
	pods := env.UIDs()
	env.Repo.Replace(clustersFile, "version: "+version, "version: 6.8.0")
	env.Repo.Replace(groupFile, "stall: 10m", "stall: 45s")
	require.Error(t, app.Push("Break").Err())
	awaitHealth(env, "east +Degraded +the operator refuses the spec")
	assert.Equal(t, version, field(env, "west", ".spec.version"))

	env.Repo.Replace(clustersFile, "version: 6.8.0", "version: "+version)
	env.Repo.Replace(groupFile, "stall: 45s", "stall: 10m")
	require.NoError(t, app.Push("Fix").Err())
	awaitGreen(env)
	assert.Equal(t, pods, env.UIDs())
}

func TestControlRollsBothTogether(t *testing.T) {
	env := twoClusters(t)
	env.Repo.Remove(groupFile)
	app := env.DeployPlain("app")
	require.NoError(t, app.Push("Start").Err())
	awaitGreen(env)

	observer := env.Observe()
	env.SetSlots(0)
	env.Repo.Replace(clustersFile, "value: one", "value: two")
	app.Commit("Change")
	observer.AwaitDeletions(2)
	assert.Equal(t, 2, observer.Report().MostDown)
}
