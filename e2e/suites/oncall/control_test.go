package oncall_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/scenarios"
	"github.com/rackwave/rackwave/internal/cli/oncall"
)

func TestCorePauseInMidRollAndResume(t *testing.T) {
	t.Parallel()
	s := scenarios.NewStore(t).Start()
	observer := s.Observe()
	release := s.Protect("store-b")
	s.SetRelease("two")
	revision := s.Commit("Roll")
	s.AwaitProtected("store-b")

	rackwave(t, s.Env, 0, "pause")
	awaitStep(t, s.Env, oncall.StepRunning, "paused")
	release()
	// A pod that dies and returns makes the hook look again, with nothing but the pause in its way.
	s.DeletePod("store-c-0")
	s.Await("store-c-0 to be replaced", func() error {
		if deletions := observer.Report().Deletions; len(deletions) < 3 || deletions[2].ReadyAt.IsZero() {
			return errors.New("it is not back")
		}
		return nil
	})
	awaitStep(t, s.Env, oncall.StepRunning, "paused")
	text := rackwave(t, s.Env, 0, "status")
	assert.Contains(t, text, "store (generic)  [####--------] 2/6")
	assert.Contains(t, text, "rackwave resume store -n "+s.Namespace)
	assert.Regexp(t, `store-b-1 +ready, outdated`, text)
	assert.Contains(t, rackwave(t, s.Env, 1, "cleanup", "--check"), "store-b has outdated pods (store-b-0, store-b-1)")
	assert.Contains(t, rackwave(t, s.Env, 1, "cleanup"), "a hook is running")
	assert.Equal(t, []string{"store-a-1", "store-a-0", "store-c-0"}, observer.Report().Order())

	// The history leaves out a wait of less than a second.
	s.Await("the history to show the pause", func() error {
		if past := rackwave(t, s.Env, 0, "history"); !strings.Contains(past, "(rule paused)") {
			return errors.New(past)
		}
		return nil
	})

	rackwave(t, s.Env, 0, "resume", "store")
	require.NoError(t, s.App.Await(revision).Err())
	s.AssertRuns("two")
	assert.Equal(t, 1, observer.Report().MostDown)
	assert.Contains(t, s.Kubectl("get", "events", "--field-selector=reason=Paused"), "store: paused")

	past := rackwave(t, s.Env, 0, "history")
	t.Log("\n" + past)
	assert.Regexp(t, revision[:10]+` +done +6 `, past)
	assert.Contains(t, past, "store-c-1 was down\n")
	assert.Contains(t, past, "(rule paused)")
	s.SetRelease("three")
	s.Write()
	assert.Contains(t, rackwave(t, s.Env, 0, "plan", "live:", filepath.Join(s.Repo.Dir, scenarios.OverlayDir)), "going by 1 earlier roll")
}

func TestCleanupUndoesWhatADeadHookLeft(t *testing.T) {
	t.Parallel()
	s := scenarios.NewStore(t)
	s.Group.Timeouts.Broken.Duration = time.Hour
	s.Start()
	s.A.NodeSelector = map[string]string{"no": "such-node"}
	revision := s.Commit("Ask for a node that does not exist")
	s.AwaitMessage("store-a", "store-a-1 is unschedulable")
	s.Kubectl("patch", "job", "store-rackwave-rack-store-a", "--patch", `{"spec":{"backoffLimit":0}}`)
	s.KillHook()

	assert.True(t, awaitStep(t, s.Env, oncall.StepDied, "").JournalOpen)
	assert.Contains(t, rackwave(t, s.Env, 1, "cleanup", "--check"), "a hook left unfinished changes")
	before := s.UIDs()
	rackwave(t, s.Env, 0, "cleanup")
	assert.False(t, statusOf(t, s.Env).JournalOpen)
	assert.Equal(t, before, s.UIDs())
	assert.Error(t, s.App.Await(revision).Err())
	assert.Contains(t, rackwave(t, s.Env, 0, "cleanup"), "nothing is left to undo")
}

const withSecret = `{"spec":{"template":{"spec":{"volumes":[{"name":"password","secret":{"secretName":"password"}}]}}}}`

func TestStatusAndOverrideOnAGroupAtRest(t *testing.T) {
	t.Parallel()
	s := scenarios.NewStore(t)
	assert.Equal(t, "[]\n", rackwave(t, s.Env, 0, "status", "-o", "json"))
	assert.Contains(t, rackwave(t, s.Env, 2, "pause"), "there is no group in namespace")
	s.Kubectl("create", "secret", "generic", "password", "--from-literal=password=first-secret")
	s.Start()
	assert.Contains(t, rackwave(t, s.Env, 2, "status", "stor"), `there is no group "stor"`)
	assert.Contains(t, rackwave(t, s.Env, 2, "override", "bugdet"), "it has budget, ")
	assert.Contains(t, rackwave(t, s.Env, 2, "override", "budget", "--for", "48h"), "from 0s to 24h")
	assert.Empty(t, statusOf(t, s.Env).Overrides)

	rackwave(t, s.Env, 0, "override", "budget")
	assert.Contains(t, statusOf(t, s.Env).Overrides, "budget")
	rackwave(t, s.Env, 0, "override", "budget", "--for", "0s")
	assert.Empty(t, statusOf(t, s.Env).Overrides)

	s.Kubectl("patch", "statefulset", "store-a", "--patch", withSecret)
	assert.Empty(t, statusOf(t, s.Env).Racks[0].Members[0].OlderThan)
	s.Await("a later password to show", func() error {
		// Kubernetes keeps times in whole seconds, so the change must fall in a later one.
		s.Kubectl("patch", "secret", "password", "--patch", `{"stringData":{"password":"second-secret-`+time.Now().String()+`"}}`)
		if len(statusOf(t, s.Env).Racks[0].Members[0].OlderThan) == 0 {
			return errors.New("no pod is older than it")
		}
		return nil
	})
	text := rackwave(t, s.Env, 0, "status")
	assert.Regexp(t, `store-a-0 .*older than Secret password`, text)
	assert.NotRegexp(t, `store-b-0 .*older|second-secret`, text)
}

func TestRemovingRackwaveFromASettledGroupKeepsEveryPod(t *testing.T) {
	for name, options := range map[string][]string{"client-side": nil, "server-side": {"ServerSideApply=true"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scenarios.NewStore(t)
			app := s.Argo(scenarios.OverlayDir, lab.ArgoOptions{SyncOptions: options})
			s.App = app
			s.Start()
			s.SetRelease("two")
			require.NoError(t, s.Push("Roll").Err())
			assert.Contains(t, rackwave(t, s.Env, 0, "cleanup", "--check"), "settled")

			before := s.UIDs()
			app.Options.Plain = true
			s.Repo.Write("README", "Rackwave is gone.")
			require.NoError(t, s.Push("Remove Rackwave").Err())
			s.AwaitRolled()
			for rack := range s.Racks() {
				assert.EqualValues(t, "RollingUpdate", s.StatefulSet(rack).Spec.UpdateStrategy.Type)
			}
			assert.Equal(t, before, s.UIDs())
			s.Await("Rackwave's own objects to go", func() error {
				if left := s.Kubectl("get", "configmaps,leases,roles,jobs", "--selector=rackwave.io/group", "-o", "name"); left != "" {
					return errors.New(left)
				}
				return nil
			})
		})
	}
}

func TestRemovingRackwaveFromAnUnsettledGroupControl(t *testing.T) {
	t.Parallel()
	s := scenarios.NewStore(t)
	app := s.Argo(scenarios.OverlayDir, lab.ArgoOptions{})
	s.App = app
	s.Start()
	for rack := range s.Racks() {
		s.Kubectl("set", "env", "statefulset/"+rack, "TOYDB_START=1h")
	}
	s.Await("the check to fail", func() error {
		if s.Rackwave("cleanup", "--check", "--namespace", s.Namespace).Status != 1 {
			return errors.New("it does not")
		}
		return nil
	})

	observer := s.Observe()
	s.WithoutGuard()
	app.Options.Plain = true
	s.Repo.Write("README", "Rackwave is gone.")
	s.Commit("Remove Rackwave")
	observer.AwaitDeletions(3)
	assert.Equal(t, 3, observer.Report().MostRacksDown)
}
