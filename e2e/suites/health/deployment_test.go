package health_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rackwave/rackwave/health"
)

func TestAnOrdinaryDeploymentKeepsArgoCDsOwnVerdictAndMessage(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	count := func() int32 { return oneOf[int32](random, 0, 1, 2, 2, 2, 3) }
	var objects []*unstructured.Unstructured
	for range 1000 {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&appsv1.Deployment{
			TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
			ObjectMeta: metav1.ObjectMeta{Name: "web", Generation: 2},
			Spec:       appsv1.DeploymentSpec{Replicas: oneOf(random, nil, new(count()), new(count())), Paused: random.IntN(10) == 0},
			Status: appsv1.DeploymentStatus{
				ObservedGeneration: oneOf[int64](random, 0, 1, 2, 2, 2, 2, 3),
				Replicas:           count(), UpdatedReplicas: count(), AvailableReplicas: count(),
				Conditions: []appsv1.DeploymentCondition{{
					Type:   oneOf(random, appsv1.DeploymentAvailable, appsv1.DeploymentProgressing),
					Reason: oneOf(random, "", "NewReplicaSetAvailable", "ProgressDeadlineExceeded"),
				}},
			},
		})
		require.NoError(t, err)
		objects = append(objects, &unstructured.Unstructured{Object: content})
	}
	builtIn, overridden := argoCD(t, nil, objects...), argoCD(t, health.Checks(), objects...)
	messages := ""
	for i, object := range objects {
		require.Equal(t, builtIn[i], overridden[i], "%v", object)
		messages += builtIn[i].Message
	}
	for _, branch := range []string{"paused", "observed deployment generation", "progress deadline", "have been updated", "pending termination", "are available"} {
		assert.Contains(t, messages, branch, "no object took this branch")
	}
}
