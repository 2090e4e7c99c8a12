package opensearch

import (
	"testing"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/search"
)

func TestAHookKilledAtEachStepOfARestart(t *testing.T) {
	t.Parallel()
	search.KilledRestartScenario(search.OpenSearch(lab.New(t)))
}

func TestAHookKilledAtEachStepOfADrain(t *testing.T) {
	t.Parallel()
	search.KilledDrainScenario(search.OpenSearch(lab.New(t)))
}
