package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/rackwave/rackwave/internal/driver"
	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/policy"
)

func (o *Observer) addDeployment(ctx context.Context, g *Group, want group.Rack, now time.Time) error {
	state := &policy.SelfRolling{NeedsPeers: true, Reason: "it does not exist yet"}
	rack := policy.Rack{Name: want.Ref(), Want: int(ptr.Deref(want.Replicas, 1)), SelfRolling: state}
	live, err := o.Kube.AppsV1().Deployments(o.Namespace).Get(ctx, want.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		g.add(rack)
		return nil
	}
	if err != nil {
		return err
	}
	pods := g.podsOf(live)
	for _, pod := range pods {
		g.Members = append(g.Members, driver.Member{Name: pod.Name, Rack: want.Name, Pod: pod})
	}
	rack.Applied = live.Annotations[group.AnnotationHash] == want.Hash && live.Status.ObservedGeneration == live.Generation
	rack.Replicas = int(ptr.Deref(live.Spec.Replicas, 1))
	state.Reason = miscounted(live, pods)
	unready := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return memberOf(pod).Phase == policy.Ready })
	state.Finished = state.Reason == "" && len(unready) == 0
	state.Progress = fmt.Sprint(state.Reason, len(unready), live.Status.UpdatedReplicas, live.Status.AvailableReplicas)
	switch refusal := replicaFailure(live); {
	case len(unready) > 0:
		m := memberOf(unready[0])
		state.Progress += string(m.Phase)
		g.suspects = append(g.suspects, suspect{stuckPod: o.stuck(unready[0], &live.Spec.Template, now), blame: func(cause string) {
			m.Cause = cause
			state.Reason = m.Describe() + refusal
		}})
	case !state.Finished:
		state.Reason += refusal
	}
	g.add(rack)
	return nil
}

// podsOf returns a Deployment's pods that have not finished, by name.
func (w *World) podsOf(d *appsv1.Deployment) (pods []*corev1.Pod) {
	// The API server stores no Deployment with an invalid selector.
	selector, _ := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	for _, name := range slices.Sorted(maps.Keys(w.Pods)) {
		if pod := w.livePod(name); pod != nil && selector.Matches(labels.Set(pod.Labels)) && pod.Labels[appsv1.StatefulSetPodNameLabel] == "" {
			pods = append(pods, pod)
		}
	}
	return pods
}

// replicaFailure returns the end of a sentence that says why a Deployment's pods cannot be created, or "".
func replicaFailure(d *appsv1.Deployment) string {
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue && c.Reason == failedCreate {
			return "; a pod cannot be created: " + Quote(c.Message, &d.Spec.Template)
		}
	}
	return ""
}

// miscounted says how a Deployment's counts differ from those of one that is current and whole.
func miscounted(d *appsv1.Deployment, pods []*corev1.Pod) string {
	want, status := ptr.Deref(d.Spec.Replicas, 1), d.Status
	switch {
	case len(pods) != int(want):
		return fmt.Sprintf("%d pods are running, and %d are expected", len(pods), want)
	case status.UpdatedReplicas != want || status.AvailableReplicas != want:
		return fmt.Sprintf("of %d pods, %d are updated and %d available", want, status.UpdatedReplicas, status.AvailableReplicas)
	}
	return ""
}
