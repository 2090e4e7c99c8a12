package health_test

import (
	"math/rand/v2"
	"testing"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rackwave/rackwave/health"
)

// ordinaryStatefulSets gives StatefulSets that are not racks, in every state that the engines tell apart.
func ordinaryStatefulSets(t *testing.T) []*unstructured.Unstructured {
	random := rand.New(rand.NewPCG(4, 4))
	count := func() int32 { return oneOf[int32](random, 0, 1, 2, 2, 2, 2, 3) }
	var objects []*unstructured.Unstructured
	for range 4000 {
		set := appsv1.StatefulSet{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"},
			ObjectMeta: metav1.ObjectMeta{
				Name: "db", Generation: 2, DeletionTimestamp: oneOf(random, new(metav1.Unix(1, 0)), nil, nil, nil, nil, nil, nil, nil),
			},
			Spec: appsv1.StatefulSetSpec{
				Replicas: oneOf(random, nil, new(count()), new(count()), new(count())),
				UpdateStrategy: appsv1.StatefulSetUpdateStrategy{
					Type:          oneOf[appsv1.StatefulSetUpdateStrategyType](random, "", "OnDelete", "RollingUpdate", "RollingUpdate"),
					RollingUpdate: oneOf(random, nil, &appsv1.RollingUpdateStatefulSetStrategy{Partition: oneOf(random, nil, new(int32(0)), new(count()))}),
				},
			},
			Status: appsv1.StatefulSetStatus{
				ObservedGeneration: oneOf[int64](random, 0, 1, 2, 2, 2, 2, 2, 3),
				Replicas:           count(), ReadyReplicas: count(), CurrentReplicas: count(), UpdatedReplicas: count(),
				CurrentRevision: oneOf(random, "", "db-1", "db-2", "db-2"), UpdateRevision: oneOf(random, "", "db-2", "db-2"),
			},
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&set)
		require.NoError(t, err)
		objects = append(objects, &unstructured.Unstructured{Object: content})
	}
	return objects
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestAnOrdinaryStatefulSetKeepsArgoCDsOwnVerdictAndMessage(t *testing.T) {
	objects := ordinaryStatefulSets(t)
	builtIn, overridden := argoCD(t, nil, objects...), argoCD(t, health.Checks(), objects...)
	messages := ""
	for i, object := range objects {
		require.Equal(t, builtIn[i], overridden[i], "%v", object)
		messages += builtIn[i].Message
	}
	for _, branch := range []string{
		"Pending deletion", "to be observed", "to be ready", "roll out to finish", "roll out complete", "ready pods", "to complete", "update complete",
	} {
		assert.Contains(t, messages, branch, "no object took this branch")
	}
}

func TestAnOrdinaryStatefulSetKeepsFluxsOwnVerdict(t *testing.T) {
	seen := map[health.Status]int{}
	for _, object := range ordinaryStatefulSets(t) {
		builtIn, err := status.Compute(object)
		require.NoError(t, err)
		want := health.Progressing
		if builtIn.Status == status.CurrentStatus {
			want = health.Healthy
		}
		overridden, _ := health.Flux(object)
		require.Equal(t, want, overridden.Status, "%s\n%v", builtIn.Message, object)
		seen[want]++
	}
	assert.Greater(t, min(seen[health.Healthy], seen[health.Progressing]), 500)
}
