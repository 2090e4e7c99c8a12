package steps

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func budgetFor(name, label string) string {
	return object("policy/v1", "PodDisruptionBudget/"+name, "spec: {maxUnavailable: 1, selector: {matchLabels: {"+label+"}}}")
}

func TestOneBudgetReplacesThoseOfTheRacks(t *testing.T) {
	documents := []string{set("a"), set("b"), deployment("web"), budgetFor("a", "rack: a"), budgetFor("b", "rack: b"), budgetFor("web", "rack: web")}
	assert.Len(t, build(t, append(documents, groupOf("racks: [a, b]"))...).Base, 3, "the control")

	for budget, allowed := range map[string]int{"0": 1, "1": 1, "100%": 2} {
		rollout := build(t, append(documents, groupOf("racks: [a, b], disruptionBudget: true, maxUnavailable: "+budget))...)
		assert.Equal(t, []string{"PodDisruptionBudget/web"}, refs(rollout.Base))
		ours := ofKind[policyv1.PodDisruptionBudget](t, disruptionBudget, rollout.Groups[0].Setup)
		require.Len(t, ours, 1)
		assert.Equal(t, "app in (db),rack in (a,b)", metav1.FormatLabelSelector(ours[0].Spec.Selector))
		assert.Equal(t, allowed, ours[0].Spec.MaxUnavailable.IntValue())
	}
}

func TestABudgetNamesThePodsWhereSharedLabelsWouldCatchOthers(t *testing.T) {
	rollout := build(t, groupOf("racks: [a, b], disruptionBudget: true"), set("a"), strings.ReplaceAll(set("b"), "rack:", "zone:"), deployment("web"))
	ours := ofKind[policyv1.PodDisruptionBudget](t, disruptionBudget, rollout.Groups[0].Setup)
	assert.Equal(t, "statefulset.kubernetes.io/pod-name in (a-0,a-1,b-0,b-1)", metav1.FormatLabelSelector(ours[0].Spec.Selector))
}

func TestABudgetThatAlsoGuardsOthersIsNotDropped(t *testing.T) {
	_, err := try(t, Options{}, groupOf("racks: [a], disruptionBudget: true"), set("a"), deployment("web"), budgetFor("all", "app: db"))
	assert.ErrorContains(t, err, "also covers Deployment/web")
}
