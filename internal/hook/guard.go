package hook

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/rackwave/rackwave/internal/group"
)

// A hook may not read the guard, which is cluster-wide. Instead the policy
// rackwave-NAME denies a dry run whose field manager is rackwave-probe-NAME.
const (
	probeManager = "rackwave-probe-"
	probeReply   = "the guard is in force"
)

// guardPatience allows for a guard that was applied just before the sync. An API server loads one within seconds.
const guardPatience = 10 * time.Second

// probe is a dry run that only one of the guard's policies denies.
type probe struct {
	policy string
	send   func(context.Context, metav1.PatchOptions) error
	// contested says that the cluster's own rules may deny the request too, though a roll does not need it:
	// they may forbid scaling, or a live rack may break one that came after it.
	contested bool
}

// checkGuard returns a refusal if the group needs the guard and a part of it is not in force.
func (h *hook) checkGuard(ctx context.Context) (refusal string, err error) {
	if !ptr.Deref(h.plan.Spec.Guard, true) || len(h.plan.Names(group.StatefulSet)) == 0 {
		return "", nil
	}
	var missing []string
	for start := time.Now(); time.Since(start) < guardPatience; sleep(ctx, time.Second) {
		err := retry(ctx, func(ctx context.Context) (err error) {
			missing, err = h.missingPolicies(ctx)
			return err
		})
		if err != nil {
			return "", fmt.Errorf("checking the guard: %w", err)
		}
		if len(missing) == 0 {
			return "", nil
		}
	}
	refusal = fmt.Sprintf("the guard is not in force in namespace %s (missing: %s), so a sync without hooks could remove members or restart every rack: "+
		"run `rackwave install guard | kubectl apply -f -`, or ask the cluster's administrator to", h.Namespace, strings.Join(missing, ", "))
	if slices.Equal(missing, []string{"rackwave-scale"}) {
		// Kubernetes stops watching a kind of parameter for good once no binding uses it.
		refusal += "; if that policy was deleted and then installed again, restart the API server"
	}
	return refusal, nil
}

func (h *hook) missingPolicies(ctx context.Context) (missing []string, err error) {
	probes, err := h.probes(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range probes {
		switch err := p.send(ctx, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: probeManager + p.policy}); {
		case err == nil || apierrors.IsAlreadyExists(err):
			missing = append(missing, "rackwave-"+p.policy)
		case strings.Contains(err.Error(), probeReply):
		case p.contested && (apierrors.IsInvalid(err) || apierrors.IsForbidden(err)):
			// The API server reports only its first objection.
			h.log.Printf("could not tell whether the policy rackwave-%s is in force: %v", p.policy, err)
		default:
			return nil, err
		}
	}
	return missing, nil
}

// probes use objects that exist, which the cluster's other policies are the least likely to object to.
// Some policies can be probed only once there is a rack.
func (h *hook) probes(ctx context.Context) ([]probe, error) {
	noChange := []byte("{}")
	patchPlan := func(ctx context.Context, options metav1.PatchOptions) error {
		_, err := h.kube.CoreV1().ConfigMaps(h.Namespace).Patch(ctx, h.planObject.Name, types.MergePatchType, noChange, options)
		return err
	}
	probes := []probe{{policy: "racks", send: patchPlan}, {policy: "owner", send: patchPlan}, {policy: "hooks", send: patchPlan}}

	sets := h.kube.AppsV1().StatefulSets(h.Namespace)
	live, err := sets.List(ctx, metav1.ListOptions{LabelSelector: group.LabelGroup})
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(h.plan.Names(group.StatefulSet), h.plan.OfSibling)
	i := slices.IndexFunc(live.Items, func(set appsv1.StatefulSet) bool { return slices.Contains(names, set.Name) })
	if i < 0 {
		return probes, nil
	}
	rack := &live.Items[i]
	scale := func(ctx context.Context, options metav1.PatchOptions) error {
		return h.patchScale(ctx, rack.Name, types.MergePatchType, noChange, options)
	}
	create := func(ctx context.Context, options metav1.PatchOptions) error {
		twin := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: rack.Name, Labels: rack.Labels, Annotations: rack.Annotations}, Spec: rack.Spec}
		_, err := sets.Create(ctx, twin, metav1.CreateOptions{DryRun: options.DryRun, FieldManager: options.FieldManager})
		return err
	}
	probes = append(probes, probe{policy: "scale", send: scale, contested: true}, probe{policy: "recreation", send: create, contested: true})
	if h.Engine == group.Helm {
		probes = append(probes, probe{policy: "staged", send: create, contested: true})
	}
	return probes, nil
}
