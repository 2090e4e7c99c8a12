package hook_test

import (
	"errors"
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

func TestARuleThatDeniesAProbeStopsNoRoll(t *testing.T) {
	for policy, request := range map[string]string{"rackwave-scale": "patch statefulsets/scale a", "rackwave-recreation": "create statefulsets"} {
		t.Run(policy, func(t *testing.T) {
			underBothEngines(t, func(t *testing.T, s *store) {
				s.Intercept(func(r clustertest.Request) error {
					if r.Process != nil && r.String() == request {
						return apierrors.NewForbidden(appsv1.Resource(r.Resource), r.Name, errors.New("not in this cluster"))
					}
					return nil
				})
				s.setImage("db:2")
				require.NoError(t, s.sync())
				s.assertRolled("db:2")
				assert.Contains(t, s.Log(), "could not tell whether the policy "+policy+" is in force")
			})
		})
	}
}
