package operators

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/suites/operators/standin"
	"github.com/rackwave/rackwave/internal/group"
)

var poolByPool = []string{"logs-data-a-0", "logs-data-b-0", "logs-managers-0"}

func startLogs(t *testing.T, release string, options lab.ArgoOptions) (*lab.Env, *lab.ArgoApp) {
	env := prepare(t, standin.OpenSearch, "logs.yaml", "OpenSearchCluster/logs")
	env.Repo.Replace(groupFile, "releasePools: false", "releasePools: "+release)
	if len(options.SyncOptions) > 0 {
		// Under server-side apply, Argo CD takes a default inside a list for a difference.
		env.Repo.Replace(resourcesFile, "replicas: 1\n", "replicas: 1\n      diskSize: 30Gi\n")
	}
	app := env.Argo("app", options)
	require.NoError(t, app.Push("Start").Err())
	// Until Argo CD watches the new kind, its objects are missing and so out of sync.
	app.AwaitStatus("the objects to be seen", func(status lab.ArgoStatus) bool { return status.Sync.Status == "Synced" })
	return env, app
}

func changeSharedSettings(env *lab.Env) {
	env.Repo.Replace(resourcesFile, `"1000"`, `"2000"`)
	env.Repo.Replace(resourcesFile, `      old.setting: "true"`+"\n", "")
}

func assertReleased(t *testing.T, env *lab.Env, report lab.Report) {
	assert.Equal(t, poolByPool, report.Order())
	assert.Equal(t, 1, report.MostDown)
	for _, pod := range env.Members() {
		assert.Contains(t, pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "search.max_buckets", Value: "2000"})
		assert.NotContains(t, pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "old.setting", Value: "true"})
	}
	assert.NotContains(t, env.Kubectl("get", "opensearchcluster/logs", "--show-managed-fields", "-o", "yaml"), "manager: rackwave")
}

// watchApply tells whether the write that brings the next hash also changes the spec.
func watchApply(env *lab.Env) <-chan bool {
	last := get(env, standin.OpenSearch, "logs")
	events, err := env.Dynamic.Resource(standin.OpenSearch.Resource).Namespace(env.Namespace).
		Watch(env.T.Context(), metav1.ListOptions{ResourceVersion: last.GetResourceVersion()})
	require.NoError(env.T, err)
	changedSpec := make(chan bool, 1)
	go func() {
		defer close(changedSpec)
		defer events.Stop()
		for event := range events.ResultChan() {
			next, isResource := event.Object.(*unstructured.Unstructured)
			if !isResource {
				return
			}
			if next.GetAnnotations()[group.AnnotationHash] != last.GetAnnotations()[group.AnnotationHash] {
				changedSpec <- next.GetGeneration() != last.GetGeneration()
				return
			}
			last = next
		}
	}()
	return changedSpec
}

func TestReleasePassesASharedSettingOnPoolByPool(t *testing.T) {
	env, app := startLogs(t, "true", lab.ArgoOptions{})
	observer, apply := env.Observe(), watchApply(env)
	changeSharedSettings(env)
	require.NoError(t, app.Push("Change").Err())
	assertReleased(t, env, observer.Report())
	changedSpec, seen := <-apply
	assert.True(t, seen)
	assert.False(t, changedSpec, "the engine's own apply changed the spec")
	assert.Equal(t, "Synced", app.Refresh().Sync.Status)

	assert.NotContains(t, env.Kubectl("get", "configmaps,events,jobs", "-o", "yaml"), "hunter2")
	for _, log := range env.Logs() {
		assert.NotContains(t, log.Text, "hunter2")
	}
}

func TestControlWithoutReleaseAllPoolsRestartTogether(t *testing.T) {
	env, app := startLogs(t, "false", lab.ArgoOptions{})
	observer, apply := env.Observe(), watchApply(env)
	changeSharedSettings(env)
	app.Commit("Change")
	observer.AwaitDeletions(3)
	assert.Equal(t, 3, observer.Report().MostDown)
	assert.True(t, <-apply)
}

func TestReleaseThatIsTerminatedIsFinishedByTheNextSync(t *testing.T) {
	env, app := startLogs(t, "true", lab.ArgoOptions{SyncOptions: []string{"ServerSideApply=true"}})
	observer := env.Observe()
	changeSharedSettings(env)
	app.Commit("Change")
	observer.AwaitDeletions(1)
	require.Error(t, app.Terminate().Err())

	require.NoError(t, app.Sync().Err())
	assertReleased(t, env, observer.Report())
	assert.Equal(t, "Synced", app.Refresh().Sync.Status)
}

func TestReleaseOfABadSettingStopsAtTheFirstPool(t *testing.T) {
	env, app := startLogs(t, "true", lab.ArgoOptions{})
	observer := env.Observe()
	env.Repo.Replace(resourcesFile, "old.setting", "TOYDB_CRASH")
	require.Error(t, app.Push("Break").Err())
	assert.Regexp(t, `logs-data-a-0 is not ready.*; logs-data-a-0 .*(crash|exit)`, env.Kubectl("get", "events", "--field-selector=type=Warning"))
	assert.Equal(t, []string{"logs-data-a-0"}, observer.Report().Order())

	env.Repo.Replace(resourcesFile, "TOYDB_CRASH", "old.setting")
	require.NoError(t, app.Push("Revert").Err())
	assert.Equal(t, []string{"logs-data-a-0", "logs-data-a-0"}, observer.Report().Order())
	assert.Equal(t, "Synced", app.Refresh().Sync.Status)
}
