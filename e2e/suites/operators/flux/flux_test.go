package flux_test

import (
	"testing"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/suites/operators"
)

func TestMain(m *testing.M) { lab.Main(m, lab.Options{Engine: &lab.Flux{}}) }

func TestRacks(t *testing.T) { operators.Racks(t) }
