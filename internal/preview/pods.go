package preview

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/meaning"
	"github.com/rackwave/rackwave/internal/reshape"
	"github.com/rackwave/rackwave/internal/rollout"
	"github.com/rackwave/rackwave/internal/rollout/model"
)

// placePods gives the model the state of the real pods, where there is a
// cluster. A pod that is down stays down until it is replaced, if it will be; one
// that is current is expected to recover.
func (f *forecast) placePods(cluster *model.Cluster) error {
	if f.Cluster == nil {
		return nil
	}
	stuck := map[string]model.Pod{}
	for _, r := range f.racks {
		if r.oldSet == nil {
			continue
		}
		r.behind = map[string][]string{}
		modelled := cluster.Rack(r.name)
		for i := range modelled.Pods {
			place, member := &modelled.Pods[i], modelled.Member(i)
			pod, err := typed[corev1.Pod](f.old.find("Pod", reshape.MemberName(r.oldSet, i)))
			if err == nil {
				err = f.placePod(r, member, place, pod)
			}
			if err != nil {
				return err
			}
			if place.Phase != rollout.Ready && place.Phase != rollout.Missing && place.Revision != r.to.Revision {
				stuck[member] = *place
			}
		}
	}
	cluster.Fate = func(member, _ string) rollout.Phase {
		if pod, found := stuck[member]; found && cluster.Pod(member).UID == pod.UID {
			return pod.Phase
		}
		return rollout.Ready
	}
	return nil
}

func (f *forecast) placePod(r *rack, member string, place *model.Pod, pod *corev1.Pod) (err error) {
	if pod == nil || pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		place.Phase = rollout.Missing
		return nil
	}
	place.Phase, place.Token = phase(pod), pod.Annotations[group.AnnotationRestart]
	place.HasData = place.Phase != rollout.Gated
	if place.Phase != rollout.Ready {
		f.warn("member-down", "Pod/"+pod.Name, "it is %s now; unless this change replaces it, the rollout waits for it", place.Phase)
	}
	revision := f.old.find("ControllerRevision", pod.Labels[appsv1.ControllerRevisionHashLabelKey])
	if revision == nil || r.new == nil {
		return nil
	}
	running := maps.Clone(nested(revision, "data", "spec", "template"))
	delete(running, "$patch")
	if place.Revision, err = meaning.TemplateHash(running); place.Revision != r.from.Revision {
		r.behind[member] = templateFields(running, template(r.new))
	}
	return err
}

func phase(pod *corev1.Pod) rollout.Phase {
	has := func(kind corev1.PodConditionType) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
	}
	atGate := func(c corev1.ContainerStatus) bool { return c.Name == group.GateContainer && c.State.Running != nil }
	switch {
	case has(corev1.PodReady):
		return rollout.Ready
	case !has(corev1.PodScheduled):
		return rollout.Unscheduled
	case slices.ContainsFunc(pod.Status.InitContainerStatuses, atGate):
		return rollout.Gated
	}
	return rollout.Starting
}
