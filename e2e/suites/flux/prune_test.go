package flux_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/scenarios"
	"github.com/rackwave/rackwave/internal/group"
)

const uid = ".metadata.uid"

// pruneEverywhere makes each step own and prune what it applies, as Flux would have it.
var pruneEverywhere = []string{"prune: false", "prune: true", "kustomize.toolkit.fluxcd.io/name:", "unused:"}

func TestCoreOldConfigurationIsPrunedAfterItsLastMember(t *testing.T) {
	s := newStore(t, lab.FluxOptions{})
	release := s.Start().Protect("store-c")
	old, oldJobs := s.config("store-c-0"), s.names("jobs")
	s.SetConfig("second")
	commit := s.Commit("Change the file")
	s.AwaitProtected("store-c")
	assert.Contains(t, s.names("configmaps"), old)

	release()
	require.NoError(t, s.App.Await(commit).Err())
	assert.NotContains(t, s.names("configmaps"), old)
	assert.Contains(t, s.names("configmaps"), s.config("store-c-0"))
	jobs := s.names("jobs")
	assert.Len(t, jobs, len(oldJobs))
	assert.False(t, slices.ContainsFunc(jobs, func(job string) bool { return slices.Contains(oldJobs, job) }), "an old Job is left: %v", jobs)
}

// The ConfigMap moves with the order, from the step of store-a to that of store-c.
func TestCoreReorderingRacksKeepsEveryPodAndObject(t *testing.T) {
	s := newStore(t, lab.FluxOptions{})
	s.Start()
	pods, config := s.UIDs(), s.field(s.config("store-a-0"), uid)
	s.Group.Racks = []string{"store-c", "store-b", "store-a"}
	require.NoError(t, s.Push("Reorder").Err())
	assert.Equal(t, pods, s.UIDs())
	assert.Equal(t, config, s.field(s.config("store-a-0"), uid))

	observer := s.Observe()
	s.SetRelease("2")
	require.NoError(t, s.Push("Release 2").Err())
	assert.Equal(t, s.Group.Racks, observer.Report().Racks())
}

func TestPruningControl(t *testing.T) {
	s := newStore(t, lab.FluxOptions{})
	require.NoError(t, s.App.Await(s.commitWithout(pruneEverywhere...)).Err())
	s.Protect("store-c")
	s.SetConfig("second")
	s.commitWithout(pruneEverywhere...)
	s.AwaitProtected("store-c")
	assert.NotContains(t, s.names("configmaps"), s.config("store-c-0"))
}

func TestAnObjectThatMovesBetweenStepsIsNeverPruned(t *testing.T) {
	s := newStore(t, lab.FluxOptions{})
	s.Files["extra.yaml"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {EXTRA: here}}"
	s.Start()
	extra := s.field("configmap/extra", uid)
	use := func(rack, from, to string) {
		s.Repo.Replace(scenarios.ExampleDir+"/rack-"+rack+".yaml", from, to)
	}
	const without, with = "      volumes:\n", "      volumes:\n      - {name: extra, configMap: {name: extra}}\n"
	for _, move := range []struct {
		to     string
		change func()
	}{
		{"store-rack-store-a", func() { use("a", without, with) }},
		{"store-rack-store-c", func() { use("a", with, without); use("c", without, with) }},
		{"base", func() { use("c", with, without) }},
	} {
		move.change()
		require.NoError(t, s.Push("Move it to "+move.to).Err())
		require.NotEmpty(t, s.Repo.Read(lab.FluxChain+"/"+move.to+"/configmap-extra.yaml"))
		assert.Equal(t, extra, s.field("configmap/extra", uid), "after the move to %s", move.to)
	}
	delete(s.Files, "extra.yaml")
	require.NoError(t, s.Push("Remove it").Err())
	assert.Empty(t, s.field("configmap/extra", uid))
}

func TestARackThatLeavesAndJoinsTheGroupKeepsItsPods(t *testing.T) {
	s := newStore(t, lab.FluxOptions{})
	pods := s.Start().UIDs()
	for _, racks := range [][]string{{"store-a", "store-c"}, {"store-a", "store-b", "store-c"}} {
		s.Group.Racks = racks
		require.NoError(t, s.Push("Regroup").Err())
		assert.Equal(t, pods, s.UIDs(), "with racks %v", racks)
	}
}

// The parent is suspended, so the old steps meet the new commit before any new step exists.
func TestAStatefulSetThatGetsAGroupOfItsOwnKeepsItsPods(t *testing.T) {
	s := newStore(t, lab.FluxOptions{})
	s.Group.Racks = []string{"store-a", "store-b"}
	// Without another workload, the step workloads would lose its folder and hold the old ready back.
	s.Files["other.yaml"] = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: other}, spec: {replicas: 0,
  selector: {matchLabels: {app: other}}, template: {metadata: {labels: {app: other}}, spec: {containers: [{name: other, image: toydb}]}}}}`
	pods := s.Start().UIDs()
	suspend := func(suspended bool) {
		s.Kubectl("patch", "kustomization", s.Namespace+"-cluster", "--namespace", lab.FluxNamespace, "--type=merge", fmt.Sprintf(`--patch={"spec":{"suspend":%t}}`, suspended))
	}
	suspend(true)
	s.Files["tail.yaml"] = "{apiVersion: rackwave.io/v1alpha1, kind: RolloutGroup, metadata: {name: tail}, spec: {racks: [store-c], settleTime: 0s}}"
	commit := s.Commit("Add a group")
	s.awaitStep("ready", "at the new commit", func(k *lab.Kustomization) bool { return k.ReadyAt(commit) })
	assert.Nil(t, s.StatefulSet("store-c").DeletionTimestamp)

	suspend(false)
	require.NoError(t, s.App.Await(commit).Err())
	assert.Equal(t, "tail", s.StatefulSet("store-c").Labels[group.LabelGroup])
	assert.Equal(t, pods, s.UIDs())
}

// addRack adds store-d, with a Service of its own, and gives a way to take both out of git.
func (s *store) addRack() (remove func()) {
	s.Repo.Write("rack-d.yaml", s.Repo.Read(scenarios.ExampleDir+"/rack-c.yaml"))
	s.Repo.Replace("rack-d.yaml", "store-c", "store-d")
	s.Repo.Replace("rack-d.yaml", "rack: c", "rack: d")
	s.Files["rack-d.yaml"] = s.Repo.Read("rack-d.yaml")
	s.Files["service-d.yaml"] = "{apiVersion: v1, kind: Service, metadata: {name: store-d}, spec: {clusterIP: None, selector: {rack: d}}}"
	s.Group.Racks = []string{"store-a", "store-d", "store-b", "store-c"}
	return func() {
		clear(s.Files)
		s.Group.Racks, s.Group.Retire, s.Group.Removal = nil, []string{"store-d"}, group.Undrained
	}
}

func TestCoreARemovedRackIsDrainedBeforeItIsDeleted(t *testing.T) {
	s := newStore(t, lab.FluxOptions{})
	remove := s.addRack()
	observer := s.Start().Observe()
	release := s.Protect("store-c")
	remove()
	s.C.Env["RELEASE"] = "2"
	commit := s.Commit("Remove a rack")
	s.AwaitProtected("store-c")
	assert.Nil(t, s.step("rack-store-d"))
	assert.Len(t, s.ReadyMembers(), 8, "deleting the rack's step took members with it")
	assert.Contains(t, s.names("services"), "service/store-d")

	// With this finalizer, the StatefulSet still shows in what state it was deleted.
	s.Kubectl("patch", "statefulset/store-d", "--type=merge", `--patch={"metadata":{"finalizers":["lab.rackwave.io/witness"]}}`)
	release()
	s.Await("the rack to be deleted", func() error {
		if s.StatefulSet("store-d").DeletionTimestamp == nil {
			return errors.New("it is not")
		}
		return nil
	})
	assert.Zero(t, *s.StatefulSet("store-d").Spec.Replicas)
	s.Kubectl("patch", "statefulset/store-d", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
	require.NoError(t, s.App.Await(commit).Err())
	assert.Equal(t, []string{"store-c-1", "store-c-0", "store-d-1", "store-d-0"}, observer.Report().Order())
	assert.NotContains(t, s.names("services"), "service/store-d")
	assert.Len(t, s.names("persistentvolumeclaims"), 8)
}

func TestRemovalControl(t *testing.T) {
	s := newStore(t, lab.FluxOptions{Plain: true})
	remove := s.addRack()
	s.Start()
	s.Kubectl("patch", "statefulset/store-d", "--type=merge", `--patch={"metadata":{"finalizers":["lab.rackwave.io/witness"]}}`)
	remove()
	require.NoError(t, s.Push("Remove a rack").Err())
	set := s.StatefulSet("store-d")
	assert.NotNil(t, set.DeletionTimestamp)
	assert.EqualValues(t, 2, set.Status.ReadyReplicas)
	s.Kubectl("patch", "statefulset/store-d", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
}

func TestDriftCorrectionLeavesPreparesWorkAlone(t *testing.T) {
	s := newStore(t, lab.FluxOptions{Interval: 10 * time.Second})
	s.A.Replicas = 4
	s.SetEnv("TOYDB_STOP", "10s")
	observer := s.Start().Observe()
	kept := s.UIDs()
	delete(kept, "store-a-2")
	delete(kept, "store-a-3")

	s.A.Replicas, s.Group.Removal = 2, group.Undrained
	s.Repo.Replace(scenarios.ExampleDir+"/rack-b.yaml", "storage: 1Gi", "storage: 2Gi")
	require.NoError(t, s.Push("Shrink one rack, and grow another's volumes").Err())
	assert.Equal(t, []string{"store-a-3", "store-a-2"}, observer.Report().Order())
	assert.Equal(t, kept, s.UIDs())
	assert.Equal(t, "2Gi", s.field("pvc/data-store-b-0", ".spec.resources.requests.storage"))

	s.Kubectl("scale", "statefulset/store-a", "--replicas=3")
	s.Await("Flux to correct real drift", func() error {
		if *s.StatefulSet("store-a").Spec.Replicas != 2 {
			return errors.New("it has not")
		}
		return nil
	})
}
