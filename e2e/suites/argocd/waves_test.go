package argocd_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/scenarios"
)

// These controls give each rack a sync wave and nothing else, which is what people try first.
func wavePerRack(t *testing.T) (*scenarios.Store, *lab.ArgoApp) {
	s, app := newStore(t, lab.ArgoOptions{Plain: true})
	for wave, rack := range []*scenarios.Rack{&s.A, &s.B, &s.C} {
		rack.Annotations = map[string]string{"argocd.argoproj.io/sync-wave": strconv.Itoa(wave)}
	}
	return s, app
}

func awaitStuckAtFirstRack(s *scenarios.Store, app *lab.ArgoApp, state string) lab.ArgoStatus {
	s.AwaitPod("store-a-1", state, func(pod *corev1.Pod) bool { return lab.PodState(pod) == state })
	app.Refresh()
	return app.AwaitStatus("the sync to wait for store-a", func(status lab.ArgoStatus) bool {
		return status.OperationState.Phase == "Running" && strings.Contains(status.OperationState.Message, "StatefulSet/store-a")
	})
}

func TestWavesAloneNeverReachAQuorum(t *testing.T) {
	s, app := wavePerRack(t)
	s.NeedQuorum()
	s.Commit("Start")
	awaitStuckAtFirstRack(s, app, "Running")
	assert.Len(t, s.Members(), 2)
	assert.Empty(t, s.ReadyMembers())
}

func TestWavesAloneStartNothingBehindAPendingRack(t *testing.T) {
	s, app := wavePerRack(t)
	s.A.NodeSelector = scenarios.Nowhere
	s.Commit("Start")
	awaitStuckAtFirstRack(s, app, "Unscheduled")
	assert.Len(t, s.Members(), 2)
}

func TestWavesAloneKeepTheFixOut(t *testing.T) {
	s, app := wavePerRack(t)
	s.Start().SetImage(scenarios.BadImage)
	bad := s.Commit("Break every rack")
	awaitStuckAtFirstRack(s, app, "ImagePullBackOff")
	s.SetImage("")
	fix := s.Commit("Revert")
	status := awaitStuckAtFirstRack(s, app, "ImagePullBackOff")
	assert.Equal(t, fix, status.Sync.Revision)
	assert.Equal(t, bad, status.OperationState.SyncResult.Revision)
}

func TestAUsersWaveIsKeptExceptOnARack(t *testing.T) {
	s, _ := newStore(t, lab.ArgoOptions{})
	const wave = "argocd.argoproj.io/sync-wave"
	s.A.Annotations = map[string]string{wave: "50"}
	s.Repo.Replace(scenarios.ExampleDir+"/service.yaml", "  name: store\n", "  name: store\n  annotations: {"+wave+": '-3'}\n")
	observer := s.Start().Observe()
	assert.Contains(t, s.Kubectl("get", "service", "store", "-o", "jsonpath={.metadata.annotations}"), `"`+wave+`":"-3"`)

	s.SetRelease("2")
	require.NoError(t, s.Push("Release 2").Err())
	s.AssertSafeRoll(observer)
}
