// Package operators holds the scenarios in which an operator's resources are
// racks. Its own tests run them under Argo CD, and those in flux under Flux.
package operators

import (
	"embed"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/suites/operators/standin"
)

//go:embed testdata
var testdata embed.FS

const (
	resourcesFile = "app/resources.yaml"
	groupFile     = "app/rackwave.yaml"
	datacenters   = "CassandraDatacenter/dc1, CassandraDatacenter/dc2"
)

// Racks runs every scenario under the suite's engine.
func Racks(t *testing.T) {
	t.Parallel()
	t.Run("DatacentersRollInTurn", datacentersRollInTurn)
	t.Run("ControlRollsBothTogether", controlRollsBothTogether)
	t.Run("FailoversRollInTurn", failoversRollInTurn)
	t.Run("BadCommitStopsAtTheFirst", badCommitStopsAtTheFirst)
	t.Run("AQuotaRefusesAPod", quotaRefusesAPod)
	t.Run("PauseHoldsTheNext", pauseHoldsTheNext)
}

// prepare writes a file of testdata to the repository, with a group if racks are named.
func prepare(t *testing.T, operator standin.Operator, file, racks string) *lab.Env {
	t.Parallel()
	env := lab.New(t)
	operator.Run(env)
	write := func(path, source string) {
		content, err := testdata.ReadFile("testdata/" + source)
		require.NoError(t, err)
		env.Repo.Write(path, strings.ReplaceAll(string(content), "RACKS", racks))
	}
	write(resourcesFile, file)
	if racks != "" {
		write(groupFile, "rackwave.yaml")
	}
	return env
}

func get(env *lab.Env, operator standin.Operator, name string) *unstructured.Unstructured {
	resource, err := env.Dynamic.Resource(operator.Resource).Namespace(env.Namespace).Get(env.T.Context(), name, metav1.GetOptions{})
	require.NoError(env.T, err)
	return resource
}

func readySince(pod *corev1.Pod) metav1.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.LastTransitionTime
		}
	}
	return metav1.Now()
}

// assertAppliedAfter checks that the engine last wrote a resource once the pods were ready.
func assertAppliedAfter(env *lab.Env, resource *unstructured.Unstructured, pods ...string) {
	var applied metav1.Time
	for _, entry := range resource.GetManagedFields() {
		if entry.Subresource == "" && applied.Before(entry.Time) {
			applied = *entry.Time
		}
	}
	for _, name := range pods {
		ready := readySince(env.Pod(name))
		assert.False(env.T, applied.Before(&ready), "%s was applied at %s, and %s ready only at %s", resource.GetName(), applied, name, ready)
	}
}

func datacentersRollInTurn(t *testing.T) {
	env := prepare(t, standin.Cassandra, "datacenters.yaml", datacenters)
	app := env.Deploy("app")
	require.NoError(t, app.Push("Start").Err())
	assert.Len(t, env.ReadyMembers(), 4)
	assertAppliedAfter(env, get(env, standin.Cassandra, "dc2"), "dc1-0", "dc1-1")

	observer := env.Observe()
	env.Repo.Replace(resourcesFile, "RELEASE: one", "RELEASE: two")
	require.NoError(t, app.Push("Change").Err())
	report := observer.Report()
	assert.Equal(t, []string{"dc1-0", "dc1-1", "dc2-0", "dc2-1"}, report.Order())
	assert.Equal(t, 1, report.MostDown)
	assert.Len(t, env.ReadyMembers(), 4)
	assertAppliedAfter(env, get(env, standin.Cassandra, "dc2"), "dc1-0", "dc1-1")

	hook := "--as=system:serviceaccount:" + env.Namespace + ":" + strings.TrimSpace(env.Kubectl("get", "rolebindings", "-o", "jsonpath={.items[0].subjects[0].name}"))
	may := func(request ...string) string {
		return strings.TrimSpace(env.Command("", "kubectl", append([]string{"auth", "can-i", hook, "-n", env.Namespace}, request...)...).Stdout)
	}
	assert.Equal(t, "yes", may("list", "pods"))
	assert.Equal(t, "no", may("delete", "pods"))
	assert.Equal(t, "no", may("create", "pods", "--subresource=eviction"))

	env.Repo.Replace(resourcesFile, "stopped: false", "stopped: true")
	require.NoError(t, app.Push("Stop").Err())
	assert.Empty(t, env.Members())
}

func controlRollsBothTogether(t *testing.T) {
	env := prepare(t, standin.Cassandra, "datacenters.yaml", "")
	app := env.DeployPlain("app")
	require.NoError(t, app.Push("Start").Err())
	env.AwaitReady(4)

	observer := env.Observe()
	env.Repo.Replace(resourcesFile, "RELEASE: one", "RELEASE: two")
	app.Commit("Change")
	observer.AwaitDeletions(4)
	assert.Equal(t, 2, observer.Report().MostRacksDown)
}

// failoversRollInTurn changes a field that a hook cannot find in the workloads,
// under an operator that writes no status.
func failoversRollInTurn(t *testing.T) {
	env := prepare(t, standin.Redis, "failovers.yaml", "RedisFailover/east, RedisFailover/west")
	app := env.Deploy("app")
	require.NoError(t, app.Push("Start").Err())
	assert.Empty(t, env.Pods("rackwave.io/group,app.kubernetes.io/component"), "a label on the resource has reached its pods")

	observer := env.Observe()
	env.Repo.Replace(resourcesFile, "1gb", "2gb")
	require.NoError(t, app.Push("Change").Err())
	report := observer.Report()
	assert.Equal(t, []string{"rfr-east-0", "rfr-east-1", "rfr-west-0", "rfr-west-1"}, report.Order())
	assert.Equal(t, 1, report.MostDown)
	assertAppliedAfter(env, get(env, standin.Redis, "west"), "rfr-east-0", "rfr-east-1")
}

func badCommitStopsAtTheFirst(t *testing.T) {
	env := prepare(t, standin.Cassandra, "datacenters.yaml", datacenters)
	env.Repo.Replace(groupFile, "70s", "40s")
	app := env.Deploy("app")
	require.NoError(t, app.Push("Start").Err())

	observer := env.Observe()
	env.Repo.Replace(resourcesFile, "RELEASE: one", "TOYDB_CRASH: bad")
	require.Error(t, app.Push("Break").Err())
	assert.Equal(t, []string{"dc1-0"}, observer.Report().Order())
	assert.EqualValues(t, 1, get(env, standin.Cassandra, "dc2").GetGeneration())
	assert.Contains(t, env.Kubectl("get", "events", "--field-selector=type=Warning"), "dc1-0 is not ready")
	assert.Regexp(t, `dc1-0 is [\w ]+: container db .*exited with status`, env.Rackwave("status", "--namespace", env.Namespace).Stdout)

	env.Repo.Replace(resourcesFile, "TOYDB_CRASH: bad", "RELEASE: two")
	require.NoError(t, app.Push("Fix").Err())
	assert.Equal(t, 1, observer.Report().MostDown)
	assert.Len(t, env.ReadyMembers(), 4)
}

func quotaRefusesAPod(t *testing.T) {
	env := prepare(t, standin.Cassandra, "datacenters.yaml", datacenters)
	env.Repo.Replace(groupFile, "70s", "40s")
	// Hooks state their resources, and the operator's pods do not.
	env.Kubectl("create", "quota", "team", "--hard=requests.cpu=10")
	env.Kubectl("patch", "quota", "team", "--subresource=status", "--type=merge", "--patch", `{"status":{"hard":{"requests.cpu":"10"},"used":{"requests.cpu":"0"}}}`)
	require.Error(t, env.Deploy("app").Push("Start").Err())
	const cause = `dc1-0 is missing: its pod cannot be created: pods "dc1-0" is forbidden: failed quota: team`
	assert.Contains(t, env.Kubectl("get", "events", "--field-selector=type=Warning"), cause)
	assert.Contains(t, env.Rackwave("status", "--namespace", env.Namespace).Stdout, cause)
}

func pauseHoldsTheNext(t *testing.T) {
	env := prepare(t, standin.Cassandra, "datacenters.yaml", datacenters)
	app := env.Deploy("app")
	require.NoError(t, app.Push("Start").Err())

	require.Zero(t, env.Rackwave("pause", "--namespace", env.Namespace).Status)
	env.Repo.Replace(resourcesFile, "RELEASE: one", "RELEASE: two")
	revision := app.Commit("Change")
	env.Await("a hook to wait", func() error {
		if !slices.ContainsFunc(env.Logs(), func(log lab.Log) bool { return strings.Contains(log.Text, "paused: run") }) {
			return errors.New("none says so")
		}
		return nil
	})
	assert.EqualValues(t, 1, get(env, standin.Cassandra, "dc1").GetGeneration())

	require.Zero(t, env.Rackwave("resume", "--namespace", env.Namespace).Status)
	require.NoError(t, app.Await(revision).Err())
	assert.EqualValues(t, 2, get(env, standin.Cassandra, "dc2").GetGeneration())
}
