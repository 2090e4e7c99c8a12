package argocd_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/scenarios"
	"github.com/rackwave/rackwave/internal/group"
)

var serverSide = []string{"ServerSideApply=true"}

func TestAdoptionClientSide(t *testing.T) { testAdoption(t, nil) }

func TestAdoptionServerSide(t *testing.T) { testAdoption(t, serverSide) }

func testAdoption(t *testing.T, syncOptions []string) {
	s, app := newStore(t, lab.ArgoOptions{Plain: true, SyncOptions: syncOptions})
	observer := s.Start().Observe()
	uids := s.UIDs()
	require.NotNil(t, s.StatefulSet("store-a").Spec.UpdateStrategy.RollingUpdate, "the trap is this defaulted block")
	// Under server-side apply, Argo CD 2 finds a difference in every claim template, with or without Rackwave.
	syncStatus := app.Refresh().Sync.Status

	app.Options.Plain = false
	require.NoError(t, s.Push("Adopt Rackwave").Err())
	for name := range s.Racks() {
		assert.Equal(t, appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}, s.StatefulSet(name).Spec.UpdateStrategy)
	}
	assert.Equal(t, syncStatus, app.Refresh().Sync.Status)
	assert.Equal(t, uids, s.UIDs())

	s.SetRelease("2")
	require.NoError(t, s.Push("Release 2").Err())
	s.AssertSafeRoll(observer)
}

// Merely asking for OnDelete is refused under server-side apply.
func TestAdoptionControl(t *testing.T) {
	s, _ := newStore(t, lab.ArgoOptions{Plain: true, SyncOptions: serverSide})
	s.Start()
	s.Repo.Replace(scenarios.ExampleDir+"/rack-a.yaml", "  replicas:", "  updateStrategy: {type: OnDelete}\n  replicas:")
	scenarios.RequireFailure(t, s.Push("Switch by hand"), "rollingUpdate")
}

func TestANewHookImageRestartsNothing(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{})
	uids := s.Start().UIDs()
	const image = "registry.example.com/rackwave:next"
	app.Options.Parameters = []lab.ArgoParameter{{Name: "image", String: image}}
	app.Update()
	app.StartSync()
	awaitHook(s, func(pod corev1.Pod) bool { return pod.Spec.Containers[0].Image == image })
	require.NoError(t, app.AwaitSync().Err())
	assert.Equal(t, uids, s.UIDs())
}

func TestCommittedOutputNeedsNoPlugin(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{Plain: true})
	app.Dir = "rendered"
	push := func(message string) {
		s.Write()
		result := s.Rackwave("render", scenarios.OverlayDir, "--namespace", s.Namespace)
		require.Zero(t, result.Status, result.Stderr)
		s.Repo.Write("rendered/store.yaml", result.Stdout)
		require.NoError(t, app.Push(message).Err())
	}
	push("Start")
	observer := s.Observe()
	s.SetRelease("2")
	push("Release 2")
	s.AssertRuns("2")
	s.AssertSafeRoll(observer)
}

func TestThePluginClaimsNoOtherApplication(t *testing.T) {
	s, _ := newStore(t, lab.ArgoOptions{Plain: true})
	s.Repo.Write(scenarios.OverlayDir+"/rackwave.yaml", s.Repo.Read(scenarios.ExampleDir+"/rackwave.yaml"))
	s.Start()
	assert.Empty(t, s.Kubectl("get", "statefulsets,jobs,configmaps", "--selector", group.LabelGroup, "-o", "name"))
}

func TestOrderedReadyIsKeptAndWarnedOf(t *testing.T) {
	s, _ := newStore(t, lab.ArgoOptions{})
	s.Repo.Replace(scenarios.ExampleDir+"/rack-a.yaml", "Parallel", "OrderedReady")
	observer := s.Start().Observe()
	assert.Equal(t, appsv1.OrderedReadyPodManagement, s.StatefulSet("store-a").Spec.PodManagementPolicy)
	assert.Contains(t, s.Rackwave("render", scenarios.OverlayDir).Stderr, "OrderedReady")

	s.SetRelease("2")
	require.NoError(t, s.Push("Release 2").Err())
	s.AssertSafeRoll(observer)
}

func TestBadInputChangesNothing(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{})
	observer := s.Start().Observe()
	generation := s.StatefulSet("store-a").Generation
	s.SetRelease("2")
	const file = scenarios.ExampleDir + "/rackwave.yaml"
	good := s.Repo.Read(file)
	for _, bad := range []struct{ old, new, named string }{
		{"store-c]", "store-x]", "store-x"},
		{"maxUnavailable:", "maxUnavailble:", "maxUnavailble"},
		{"store-c]", "store-c", "line"},
	} {
		s.Repo.Replace(file, bad.old, bad.new)
		scenarios.RequireFailure(t, s.Push("Break the group"), "rackwave.yaml", bad.named)
		s.Repo.Write(file, good)
	}
	assert.Equal(t, generation, s.StatefulSet("store-a").Generation)

	require.NoError(t, s.Push("Mend the group").Err())
	s.AssertSafeRoll(observer)
	assert.Empty(t, app.Status().Errors())
}
