// Package argocd_test rolls examples/generic under real Argo CD, from git commits alone.
package argocd_test

import (
	"testing"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/scenarios"
)

func TestMain(m *testing.M) { lab.Main(m, lab.Options{Parallel: 6}) }

func TestScenarios(t *testing.T) { scenarios.Run(t) }

// newStore gives a store that is not yet started, and its Application.
func newStore(t *testing.T, options lab.ArgoOptions) (*scenarios.Store, *lab.ArgoApp) {
	t.Parallel()
	s := scenarios.NewStore(t)
	app := s.Argo(scenarios.OverlayDir, options)
	s.App = app
	return s, app
}

func rack(name string) lab.ArgoResource {
	return lab.ArgoResource{Group: "apps", Kind: "StatefulSet", Name: name}
}
