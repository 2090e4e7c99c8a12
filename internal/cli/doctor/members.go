package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rackwave/rackwave/internal/cluster/observe"
	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/source/manifest"
	"github.com/rackwave/rackwave/internal/steps/joingate"
)

// member is a pod that a rack's controller would create.
type member struct {
	rack string
	pod  *corev1.Pod
}

// members returns one for each StatefulSet and Deployment of the group.
func (e *exam) members(ctx context.Context, g *Group) (members []member, err error) {
	for _, o := range e.Objects {
		if o.GetKind() != group.StatefulSet && o.GetKind() != group.Deployment || e.namespaceOf(o) != g.Namespace || !slices.Contains(g.Names(o.GetKind()), o.GetName()) {
			continue
		}
		var spec appsv1.StatefulSetSpec
		if o.Decode(&spec, "spec") != nil {
			// Flux has yet to substitute its variables.
			continue
		}
		pod, err := e.podOf(ctx, g, &spec.Template)
		if err != nil {
			return nil, err
		}
		pod.GenerateName = o.GetName() + "-"
		if o.GetKind() == group.StatefulSet {
			pod.Spec.Subdomain = spec.ServiceName
		}
		for _, claim := range spec.VolumeClaimTemplates {
			pod.Spec.Volumes = append(slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name }), corev1.Volume{
				Name: claim.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + o.GetName() + "-0"}},
			})
		}
		members = append(members, member{o.GetName(), pod})
	}
	return members, nil
}

// try returns a pod as admission would leave it, or else the reason why there is none.
func (e *exam) try(ctx context.Context, pod *corev1.Pod) (admitted *corev1.Pod, refusal, err error) {
	sample, err := manifest.FromTyped(pod)
	if err != nil {
		return nil, nil, err
	}
	created, err := e.racks.dryCreate(ctx, pods, &sample.Unstructured)
	if isRefusal(err) {
		// A refusal of the user says nothing of the pod, and leaves the check undone.
		if allowed, reviewErr := e.racks.mayCreate(ctx, pods, pod.Namespace); !allowed {
			return nil, nil, cmp.Or(reviewErr, err)
		}
		return nil, err, nil
	}
	if err != nil {
		return nil, nil, err
	}
	admitted = new(corev1.Pod)
	return admitted, nil, manifest.New(created.Object).Decode(admitted)
}

// admittedMember falls back on a live pod, since the members may fill their quota. It returns nil if there is neither.
func (e *exam) admittedMember(ctx context.Context, m member) (*corev1.Pod, error) {
	pod, refusal, err := e.try(ctx, m.pod)
	if refusal == nil {
		return pod, err
	}
	if pod, err = get[corev1.Pod](ctx, e.racks, pods, m.pod.Namespace, m.rack+"-0"); apierrors.IsForbidden(err) {
		return nil, nil
	}
	return pod, err
}

// joinGate looks only for refusals that name the gate. It has no settings of its own, since a change to it restarts every member.
func (e *exam) joinGate(ctx context.Context) error {
	for _, g := range e.Groups {
		if g.Spec.JoinGate == nil {
			continue
		}
		members, err := e.members(ctx, g)
		if err != nil {
			return err
		}
		for _, m := range members {
			_, refusal, err := e.try(ctx, m.pod)
			if err != nil {
				return err
			}
			if refusal != nil && strings.Contains(refusal.Error(), group.GateContainer) {
				e.finding("the gate copies the image, resources and securityContext of container "+joingate.Host(&m.pod.Spec, &g.Spec)+", so set what is asked for there, or make an exception for the gate",
					"namespace %s refuses the join gate in the pods of %s: %s", g.Namespace, m.rack,
					observe.Quote(refusal.Error(), &corev1.PodTemplateSpec{ObjectMeta: m.pod.ObjectMeta, Spec: m.pod.Spec}))
			}
		}
	}
	return nil
}
