// Package storage_test checks quantities, volumes, diff and plan under real Argo CD.
package storage_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/lab/kubelet"
	"github.com/rackwave/rackwave/e2e/lab/sandbox"
	"github.com/rackwave/rackwave/e2e/lab/tools"
	"github.com/rackwave/rackwave/e2e/scenarios"
	"github.com/rackwave/rackwave/e2e/search"
)

func TestMain(m *testing.M) { lab.Main(m, lab.Options{Images: install}) }

func install() (kubelet.Images, error) {
	if sandbox.Dir() == "" {
		if _, err := tools.Build("e2e/argocd/normalize"); err != nil {
			return nil, err
		}
	}
	return search.OpenSearchImages()
}

func TestScenarios(t *testing.T) { scenarios.RunStorage(t) }

func TestGrowthUnderServerSideApply(t *testing.T) {
	t.Parallel()
	s := scenarios.NewStore(t)
	s.App = s.Argo(scenarios.OverlayDir, lab.ArgoOptions{SyncOptions: []string{"ServerSideApply=true"}})
	scenarios.Growth(t, s)
}

func TestPlanGivesTheOrderAndAWrongPlanIsCaught(t *testing.T) {
	t.Parallel()
	s := scenarios.NewStore(t).Start()
	observer, tooFew, tooMany := s.Observe(), s.PlanCheck(), s.PlanCheck()
	tooFew.Predict(scenarios.OverlayDir)
	s.SetRelease("2")
	s.Write()
	tooMany.Predict(scenarios.OverlayDir)

	delete(s.B.Env, "RELEASE")
	s.Write()
	fromGit := s.Rackwave("plan", "git:HEAD", scenarios.OverlayDir, "--namespace", s.Namespace)
	assert.Equal(t, fromGit, s.Rackwave("plan", "live:", scenarios.OverlayDir, "--namespace", s.Namespace))
	assert.Regexp(t, `(?s)4 pods restart.*store-a-1, then store-a-0.*env\[name=RELEASE\].*store-c-1, then store-c-0`, fromGit.Stdout)

	outcome := s.Push("Roll racks a and c")
	require.NoError(t, outcome.Err())
	assert.Equal(t, []string{"store-a-1", "store-a-0", "store-c-1", "store-c-0"}, observer.Report().Order())
	assert.ErrorContains(t, tooFew.Check(outcome), "a hook restarted store-a-1, which no plan named")
	assert.ErrorContains(t, tooMany.Check(outcome), "the plan named store-b-1, store-b-0, which did not restart")
}
