package argocd_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/scenarios"
)

func assertAsksForFullSync(t *testing.T, app *lab.ArgoApp, name string) {
	t.Helper()
	status := app.AwaitStatus(name+" to be Degraded", func(s lab.ArgoStatus) bool { return s.HealthOf("StatefulSet", name).Status == "Degraded" })
	assert.Contains(t, status.HealthOf("StatefulSet", name).Message, "full sync")
}

func TestSelectiveSyncRestartsNothing(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{Manual: true})
	observer := s.Start().Observe()
	s.SetRelease("2")
	s.Commit("Release 2")
	app.StartSync(rack("store-a"), rack("store-b"), rack("store-c"))
	app.AwaitSync()
	assertAsksForFullSync(t, app, "store-a")
	assert.Empty(t, observer.Report().Deletions)

	require.NoError(t, app.Sync().Err())
	s.AssertRuns("2")
	s.AssertSafeRoll(observer)
	app.AwaitHealth("Healthy")
}

func TestSelectiveSyncControl(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{Manual: true, Plain: true})
	observer := s.Start().Observe()
	s.SetEnv("TOYDB_START", "1h")
	s.Commit("Release 2")
	app.StartSync(rack("store-a"), rack("store-b"), rack("store-c"))
	observer.AwaitDeletions(3)
	assert.Equal(t, 3, observer.Report().MostRacksDown)
}

// Once Argo CD has synced any part of a commit, it treats the rest as drift, and heals it without hooks.
func TestSelfHealRestartsNothing(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{Manual: true})
	observer := s.Start().Observe()
	s.SetRelease("2")
	s.Commit("Release 2")
	app.StartSync(lab.ArgoResource{Kind: "Service", Name: "store"})
	require.NoError(t, app.AwaitSync().Err())

	app.Options = lab.ArgoOptions{SelfHeal: true}
	app.Update()
	assertAsksForFullSync(t, app, "store-a")
	app.AwaitSync()
	assert.Contains(t, app.Status().OperationState.Operation.Sync.Resources, rack("store-a"), "the last sync was no self-heal")
	assert.Empty(t, observer.Report().Deletions)

	require.NoError(t, app.Sync().Err())
	s.AssertRuns("2")
	s.AssertSafeRoll(observer)
}

func TestSelfHealUndoesAnEditWithoutARestart(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{SelfHeal: true})
	observer := s.Start().Observe()
	image := s.StatefulSet("store-b").Spec.Template.Spec.Containers[0].Image
	s.Kubectl("set", "image", "statefulset/store-b", "store="+scenarios.BadImage)
	app.AwaitStatus("a self-heal", func(s lab.ArgoStatus) bool { return len(s.OperationState.Operation.Sync.Resources) > 0 })
	require.NoError(t, app.AwaitSync().Err())
	app.AwaitHealth("Healthy")
	assert.Equal(t, image, s.StatefulSet("store-b").Spec.Template.Spec.Containers[0].Image)
	assert.Empty(t, observer.Report().Deletions)
}
