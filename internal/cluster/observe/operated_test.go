package observe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/yaml"

	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/operators"
	"github.com/rackwave/rackwave/internal/policy"
)

func TestWhatHoldsAnOperatorsPodUp(t *testing.T) {
	const (
		reason   = "pool data has 0 of 1 pods running"
		template = `template: {spec: {containers: [{name: db, env: [{name: LOGIN, value: hunter2}]}]}}`
		set      = `StatefulSets: [{metadata: {name: data, uid: set}, spec: {` + template + `}}], `
		web      = `Deployments: [{spec: {selector: {matchLabels: {app: web}}, ` + template + `}, status: {`
		pod      = `Pods: [{metadata: {name: data-0, uid: pod, labels: {app: web}}, `
		creating = pod + `spec: {nodeName: n1}, status: {phase: Pending, startTime: "2020-01-01T12:00:00Z"}}]`
	)
	for name, c := range map[string]struct{ objects, about, event, want string }{
		"a quota": {
			set, "set", "FailedCreate create Pod data-0 in StatefulSet data failed error: hunter2 is over quota",
			"; data-0 is missing: its pod cannot be created: *** is over quota",
		},
		"a volume": {set + creating, "pod", "FailedAttachVolume it is in use", "; data-0 is not ready: it is in use"},
		"a claim": {
			set + pod + `spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-0}}]}}]`, "claim", "ProvisioningFailed the zone is full",
			"; data-0 is not ready: claim data-0 is not bound: the zone is full",
		},
		"a Deployment's volume": {web + `}}], ` + creating, "pod", "FailedMount hunter2 is wrong", "; data-0 is not ready: *** is wrong"},
		"a Deployment's quota": {
			web + `conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: over quota}]}}]`, "", "None",
			"; a pod cannot be created: over quota",
		},
		"another pod's trouble": {set + creating, "other", "FailedAttachVolume it is in use", ""},
	} {
		seen := operators.State{Applied: true, Reason: reason}
		require.NoError(t, yaml.UnmarshalStrict([]byte("{"+c.objects+"}"), &seen.Objects), name)
		event := happened(c.event)[0]
		event.InvolvedObject.UID, event.LastTimestamp = types.UID(c.about), metav1.NewTime(time.Now())
		claim := &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: "data-0", UID: "claim"}, Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending},
		}
		o := &Observer{Kube: fake.NewClientset(event, claim), Plan: &group.Plan{}, Once: true}
		o.Plan.Spec.SetDefaults()
		state, err := o.ExplainOperated(t.Context(), seen)
		require.NoError(t, err, name)
		assert.Equal(t, policy.SelfRolling{Reason: reason + c.want, Progress: reason}, state, name)
	}
}
