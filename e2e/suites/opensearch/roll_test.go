package opensearch

import (
	"testing"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/search"
)

func TestMain(m *testing.M) {
	lab.Main(m, lab.Options{Images: search.OpenSearchImages})
}

func TestCoreSharedSettingRollsOneMemberAtATime(t *testing.T) { search.RollScenario(t) }

func TestCoreWithoutRackwaveTheSameCommitTurnsTheClusterRed(t *testing.T) { search.RollControl(t) }
