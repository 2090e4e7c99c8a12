package hook_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rackwave/rackwave/internal/cluster/clustertest"
)

func TestWithoutTheGuardPrepareRefusesUnlessTheGroupConsents(t *testing.T) {
	underBothEngines(t, func(t *testing.T, s *store) {
		s.Guard = false
		s.setImage("db:2")
		err := s.sync()
		require.ErrorContains(t, err, "missing: rackwave-racks, rackwave-owner, rackwave-hooks, rackwave-scale, rackwave-recreation")
		assert.ErrorContains(t, err, "rackwave install guard")
		assert.Empty(t, s.Departed())

		s.spec["guard"] = "false"
		require.NoError(t, s.sync())
		s.assertRolled("db:2")
	})
}

// forbid has a rule of the cluster deny the hooks' requests that begin with this description.
func (s *store) forbid(request string) {
	s.Intercept(func(r clustertest.Request) error {
		if r.Process != nil && strings.HasPrefix(r.String(), request) {
			return apierrors.NewForbidden(appsv1.Resource(r.Resource), r.Name, errors.New("not in this cluster"))
		}
		return nil
	})
}

func TestARuleThatDeniesAProbeStopsNoRoll(t *testing.T) {
	for policy, request := range map[string]string{"rackwave-scale": "patch statefulsets/scale", "rackwave-recreation": "create statefulsets"} {
		t.Run(policy, func(t *testing.T) {
			underBothEngines(t, func(t *testing.T, s *store) {
				s.forbid(request)
				s.setImage("db:2")
				require.NoError(t, s.sync())
				s.assertRolled("db:2")
				assert.Contains(t, s.Log(), "could not tell whether the policy "+policy+" is in force")
			})
		})
	}
}

func TestWhereScalingIsForbiddenNothingIsDrainedOrShutDown(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*store)
		refusal string
	}{
		"shrink": {func(s *store) { s.racks[0].Replicas = 1 }, "a: the API server would not let it be scaled to 1"},
		"stop":   {func(s *store) { s.spec["stopped"] = "true" }, "a: the API server would not let it be scaled to 0"},
		"retire": {func(s *store) { s.racks, s.spec["racks"], s.spec["retire"] = s.racks[:1], "[a]", "[b]" }, "b: the API server would not let it be scaled to 0"},
	} {
		t.Run(name, func(t *testing.T) {
			underBothEngines(t, func(t *testing.T, s *store) {
				s.forbid("patch statefulsets/scale")
				c.change(s)
				require.ErrorContains(t, s.sync(), "refused: "+c.refusal)
				assert.Empty(t, acts(s.Writes()))
			})
		})
	}
}
