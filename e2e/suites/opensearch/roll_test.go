package opensearch

import (
	"testing"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/search"
)

func TestMain(m *testing.M) {
	lab.Main(m, lab.Options{Parallel: 2, Images: search.OpenSearchImages})
}

func TestCoreSharedSettingRollsOneMemberAtATime(t *testing.T) {
	t.Parallel()
	search.RollScenario(t)
}

func TestCoreWithoutRackwaveTheSameCommitTurnsTheClusterRed(t *testing.T) {
	t.Parallel()
	search.RollControl(t)
}
