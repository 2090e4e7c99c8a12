package search

import (
	_ "embed"
	"errors"
	"path"
	"reflect"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/e2e/lab"
)

//go:embed deny.yaml
var denyPolicy string

// killing is a cluster of three nodes whose hooks get killed.
type killing struct {
	*Cluster
	app    *lab.ArgoApp
	before Settings
}

func newKilling(c *Cluster) *killing {
	k := &killing{Cluster: c}
	k.ThreeNodes()
	k.app = k.Env.Argo(Dir, lab.ArgoOptions{Manual: true})
	return k
}

func (k *killing) start() {
	k.Start(k.app)
	k.CreateIndex("orders", 3, 1)
	k.AwaitGreen()
	k.before = k.SetUsersSettings()
}

func (k *killing) deny(resource string) (allow func()) {
	name := k.Env.Namespace + "-" + path.Base(resource)
	k.Env.Apply(strings.NewReplacer("NAMESPACE", k.Env.Namespace, "NAME", name, "RESOURCE", resource).Replace(denyPolicy))
	return func() { k.Env.Kubectl("delete", "validatingadmissionpolicybinding", name) }
}

// kill ends the running hook with SIGKILL, and then its sync.
func (k *killing) kill() {
	k.Env.Await("a hook to kill", func() error {
		for _, pod := range k.Env.Pods(batchv1.JobNameLabel) {
			if pod.Status.Phase == corev1.PodRunning {
				return k.Env.Kubelet.Kill(pod.Namespace, pod.Name)
			}
		}
		return errors.New("none is running")
	})
	k.app.Terminate()
}

func (k *killing) changed() error {
	if reflect.DeepEqual(k.before, k.Settings()) {
		return errors.New("the settings are the user's")
	}
	return nil
}

// KilledRestartScenario kills a hook at each step of a restart, under Argo CD.
func KilledRestartScenario(c *Cluster) {
	t, k := c.Env.T, newKilling(c)
	env, allowEvictions := k.Env, k.deny("pods/eviction")
	k.start()
	observer, client := env.Observe(), k.StartClient("orders")
	k.ChangeSharedSetting(15)
	k.app.Commit("Change a shared setting")

	// A hook whose eviction is refused restores the setting for a moment before it tries again.
	env.Await("a kill between quiescing and evicting", func() error {
		k.app.StartSync()
		env.Await("allocation to be restricted", k.changed)
		k.kill()
		return k.changed()
	})
	assert.Empty(t, observer.Report().Deletions)

	env.SetSlots(0)
	allowEvictions()
	k.app.StartSync()
	observer.AwaitDeletions(1)
	k.kill()
	require.NoError(t, k.changed(), "killed while the member is away")

	env.SetSlots(3)
	env.AwaitReady(3)
	assert.Equal(t, "yellow", k.Health(), "what a hook that repaired nothing would leave")
	k.app.StartSync()
	observer.AwaitDeletions(2)
	env.AwaitReady(3)
	k.kill()

	require.NoError(t, k.app.Sync().Err())
	report, traffic := observer.Report(), client.Stop()
	assert.Equal(t, k.before, k.Settings())
	assert.Equal(t, "green", k.Health())
	assert.ElementsMatch(t, []string{"node-0", "node-1", "node-2"}, report.Order())
	assert.Equal(t, 1, report.MostDown)
	assert.Zero(t, traffic.Colours["red"])
	assert.Zero(t, traffic.Lost)
}

// KilledDrainScenario kills a hook at each step of a drain, under Argo CD.
func KilledDrainScenario(c *Cluster) {
	t, k := c.Env.T, newKilling(c)
	env, allowScaling := k.Env, k.deny("statefulsets/scale")
	k.start()
	k.CreateIndex("single", 3, 0, `"routing.allocation.total_shards_per_node":1`)
	k.AwaitGreen()
	documents, client := k.Fill("single", 300), k.StartClient("orders")
	k.Scale("node", 2)
	k.app.Commit("Remove a member")

	k.app.StartSync()
	env.Await("both exclusions", func() error { return Equal(2, len(k.Settings().NonVoters)) })
	k.kill()
	require.NoError(t, k.changed(), "killed while data is still to move")
	require.Contains(t, k.Holders("single"), "node-2")

	k.Do("PUT", "/single/_settings", `{"routing.allocation.total_shards_per_node":null}`, nil)
	k.app.StartSync()
	k.AwaitMessage("node", "removing node-2")
	k.kill()
	require.NoError(t, k.changed(), "killed between draining and scaling")

	env.Kubectl("patch", "pod", "node-2", "--patch", `{"metadata":{"finalizers":["lab.rackwave.io/hold"]}}`)
	allowScaling()
	k.app.StartSync()
	env.AwaitPod("node-2", "terminating", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	k.kill()
	env.Kubectl("patch", "pod", "node-2", "--patch", `{"metadata":{"finalizers":null}}`)

	require.NoError(t, k.app.Sync().Err())
	traffic := client.Stop()
	assert.Equal(t, k.before, k.Settings())
	assert.Equal(t, []string{"node-0", "node-1"}, env.ReadyMembers())
	assert.Zero(t, k.Missing("single", documents))
	assert.Zero(t, traffic.Colours["red"])
	assert.Zero(t, traffic.Lost)
}
