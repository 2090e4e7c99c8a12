package argocd_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/scenarios"
	"github.com/rackwave/rackwave/internal/group"
)

func TestATerminatedSyncIsFinishedByTheNext(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{})
	observer := s.Start().Observe()
	_, release := s.HaltMidRoll()
	app.AwaitStatus("the reason to show", func(status lab.ArgoStatus) bool {
		return strings.Contains(status.HealthOf("StatefulSet", "store-b").Message, "disruption budget")
	})
	scenarios.RequireFailure(t, app.Terminate())
	assert.Equal(t, scenarios.InOrder[:2], observer.Report().Order())

	release()
	require.NoError(t, app.Sync().Err())
	s.AssertRuns("2")
	s.AssertSafeRoll(observer)
}

// awaitHeartbeat waits until the halted hook has moved its Job's deadline, and that of the rack after its own.
func awaitHeartbeat(t *testing.T, s *scenarios.Store) {
	deadlines := func() (job int64, rack string) {
		hook, err := s.Client.BatchV1().Jobs(s.Namespace).Get(t.Context(), group.ObjectName("store", group.StepRack, "store-b"), metav1.GetOptions{})
		require.NoError(t, err)
		return *hook.Spec.ActiveDeadlineSeconds, s.StatefulSet("store-c").Annotations[group.AnnotationDeadline]
	}
	firstJob, firstRack := deadlines()
	s.Await("the hook to extend its deadlines", func() error {
		if job, rack := deadlines(); job <= firstJob || rack <= firstRack {
			return fmt.Errorf("the Job has %d s, and store-c has until %q", job, rack)
		}
		return nil
	})
}

// A hook that is killed whenever it starts leaves no verdict. Its deadline must end the wait.
func TestADeadHookCannotHangTheSync(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{})
	observer := s.Start().Observe()
	_, release := s.HaltMidRoll()
	awaitHeartbeat(t, s)
	outcome := app.AwaitStatus("the sync to fail", func(status lab.ArgoStatus) bool {
		for _, pod := range s.RunningHooks() {
			_ = s.Kubelet.Kill(s.Namespace, pod.Name) // It may have ended already.
		}
		return status.OperationState.Phase != "Running"
	})
	assert.Equal(t, "Failed", outcome.OperationState.Phase)
	assertAsksForFullSync(t, app, "store-b")

	release()
	require.NoError(t, app.Sync().Err())
	s.AssertRuns("2")
	s.AssertSafeRoll(observer)
}

// The engine's cache cannot be made stale on demand, but these settings have the same effect: the wave
// goes on although the API never shows the rack at the plan's hash.
func TestAHookWaitsForItsRackAsPlanned(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{SyncOptions: []string{"RespectIgnoreDifferences=true"}})
	observer := s.Start().Observe()
	app.Patch(`{"spec":{"ignoreDifferences":[{"group":"apps","kind":"StatefulSet","jsonPointers":["/metadata/annotations/rackwave.io~1hash"]}]}}`)
	s.SetRelease("2")
	scenarios.RequireFailure(t, s.Push("Release 2"), "store-a was not applied")
	assert.Empty(t, observer.Report().Deletions)

	app.Patch(`{"spec":{"ignoreDifferences":null}}`)
	require.NoError(t, app.Sync().Err())
	s.AssertSafeRoll(observer)
}

func TestAutomaticRetriesAreHarmlessAndLetTheFixIn(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{Retries: 5})
	observer := s.Start().Observe()
	generation := s.StatefulSet("store-b").Generation
	s.SetImage(scenarios.BadImage)
	bad := s.Commit("Break every rack")
	app.AwaitStatus("a retry", func(status lab.ArgoStatus) bool { return status.OperationState.RetryCount > 0 })
	s.SetImage("")
	fix := s.Commit("Revert")

	app.AwaitStatus("the last retry", func(status lab.ArgoStatus) bool {
		return status.OperationState.RetryCount == 5 || status.OperationState.SyncResult.Revision != bad
	})
	require.NoError(t, app.Await(fix).Err())
	s.AssertRuns("")
	assert.Equal(t, []string{"store-a-1", "store-a-1"}, observer.Report().Order())
	assert.Equal(t, generation, s.StatefulSet("store-b").Generation, "a retry took the commit to a later rack")
}

// A change to the hooks alone would start no sync, so each setting has to show in the plan.
func TestAChangeOfSettingsAloneStartsASync(t *testing.T) {
	s, app := newStore(t, lab.ArgoOptions{})
	uids := s.Start().UIDs()
	s.Group.HookPod.Labels = map[string]string{"team": "storage"}
	revision := s.Commit("Label the hooks")
	awaitHook(s, func(pod corev1.Pod) bool { return pod.Labels["team"] == "storage" })
	require.NoError(t, app.Await(revision).Err())
	assert.Equal(t, uids, s.UIDs())
}

func TestHookPodsAreNotTakenForMembers(t *testing.T) {
	s, _ := newStore(t, lab.ArgoOptions{})
	s.Start().HaltMidRoll()
	s.AwaitHook()
	addresses, err := net.LookupHost("store-members." + s.Namespace)
	require.NoError(t, err)
	assert.Len(t, addresses, 6)

	s.Group.HookPod.Labels = map[string]string{"app": "store"}
	s.Write()
	result := s.Rackwave("render", scenarios.OverlayDir)
	assert.Equal(t, 2, result.Status)
	assert.Contains(t, result.Stderr, "hookPod.labels")
}
