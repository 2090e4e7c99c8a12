package oncall_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackwave/rackwave/e2e/scenarios"
)

// evict is one request of a node drain.
func evict(t *testing.T, s *scenarios.Store, pod string) error {
	return s.Client.CoreV1().RESTClient().Post().MaxRetries(0).Namespace(s.Namespace).Resource("pods").Name(pod).SubResource("eviction").
		Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod, Namespace: s.Namespace}}).Do(t.Context()).Error()
}

// drainedPods starts a store with a budget for each rack, as charts ship them, and counts the
// evictions that a drain across the racks is granted while the first pod is still away.
func drainedPods(t *testing.T, groupBudget bool) (evicted int) {
	t.Parallel()
	s := scenarios.NewStore(t)
	s.Group.DisruptionBudget = groupBudget
	for rack := range s.Racks() {
		s.Files[rack+"-budget.yaml"] = fmt.Sprintf("apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: %s}\nspec: {maxUnavailable: 1, selector: {matchLabels: {rack: %s}}}\n",
			rack, strings.TrimPrefix(rack, "store-"))
	}
	s.Start()
	s.Await("every budget to allow a disruption", func() error {
		if allowed := s.Kubectl("get", "pdb", "-o", "jsonpath={.items[*].status.disruptionsAllowed}"); strings.Trim(allowed, "1 ") != "" {
			return fmt.Errorf("they allow %s", allowed)
		}
		return nil
	})
	s.Kubectl("cordon", s.Namespace)
	for rack := range s.Racks() {
		if err := evict(t, s, rack+"-0"); err == nil {
			evicted++
		} else {
			assert.ErrorContains(t, err, "disruption budget")
		}
	}
	return evicted
}

func TestTheGroupsBudgetHoldsADrainToOnePod(t *testing.T) { assert.Equal(t, 1, drainedPods(t, true)) }

func TestABudgetForEachRackControl(t *testing.T) { assert.Equal(t, 3, drainedPods(t, false)) }

func TestTheHooksOwnPodIsEvictedInMidRoll(t *testing.T) {
	t.Parallel()
	s := scenarios.NewStore(t)
	s.Group.DisruptionBudget = true
	s.Start()
	observer := s.Observe()
	s.SetRelease("two")
	s.B.Env["TOYDB_START"] = "5s"
	revision := s.Commit("Roll")
	s.AwaitMessage("store-b", "waiting for store-b-1 to come back")

	require.NoError(t, evict(t, s, s.AwaitHook().Name), "no budget of the database covers a hook")
	require.NoError(t, s.App.Await(revision).Err())
	s.AssertRuns("two")
	s.AssertSafeRoll(observer)
}
