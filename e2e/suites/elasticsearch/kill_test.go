package elasticsearch

import (
	"testing"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/search"
)

func TestAHookKilledAtEachStepOfARestart(t *testing.T) {
	t.Parallel()
	c := search.Elasticsearch(lab.New(t))
	// The scenario waits for a pod in a cluster that a dead hook has left yellow.
	c.KeepOwnProbe()
	search.KilledRestartScenario(c)
}

func TestAHookKilledAtEachStepOfADrain(t *testing.T) {
	t.Parallel()
	search.KilledDrainScenario(search.Elasticsearch(lab.New(t)))
}
