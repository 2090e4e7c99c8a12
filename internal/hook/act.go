package hook

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/rackwave/rackwave/internal/cluster/kube"
	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/policy"
)

// act stores the journal, which shows the action, and then carries the action out.
func (h *hook) act(ctx context.Context, a policy.Action) error {
	// Nothing bounds a driver's call but this: a flush may rightly take minutes.
	ctx, cancel := context.WithTimeout(ctx, h.plan.Spec.Timeouts.Stall.Duration)
	defer cancel()
	if err := h.journal.Save(ctx); err != nil {
		return err
	}
	return h.perform(ctx, a)
}

func (h *hook) perform(ctx context.Context, a policy.Action) error {
	switch a.Verb {
	case policy.Quiesce:
		return h.driver.Quiesce(ctx, a.Members)
	case policy.Evict:
		return h.eachPod(ctx, a.Members, func(ctx context.Context, pod *corev1.Pod) error { return h.evict(ctx, pod, nil) })
	case policy.Replace:
		return h.eachPod(ctx, a.Members, h.deletePod)
	case policy.RestartAll:
		h.shutDown(ctx)
		return h.eachPod(ctx, a.Members, h.deletePod)
	case policy.Restore:
		return h.driver.Restore(ctx)
	case policy.Relabel:
		return h.eachPod(ctx, a.Members, h.relabel)
	case policy.Join:
		return h.grant(ctx, a)
	case policy.Drain:
		return h.driver.Drain(ctx, a.Members[0])
	case policy.Shrink:
		set := h.seen.Sets[a.Rack]
		return h.scale(ctx, set, *set.Spec.Replicas-1, nil)
	case policy.Stop:
		return h.stop(ctx)
	case policy.Adjust:
		return h.adjust(ctx, h.seen.Sets[a.Rack])
	case policy.Grow:
		return h.growClaims(ctx, a.Rack)
	case policy.Measure:
		return h.measure(ctx, a)
	case policy.Soak, policy.Ask, policy.Pass:
		return nil
	case policy.Recreate:
		return h.recreate(ctx, a.Rack)
	}
	return fmt.Errorf("the policy asked for %q, which is not an action", a.Verb)
}

func (h *hook) eachPod(ctx context.Context, members []string, do func(context.Context, *corev1.Pod) error) error {
	var requests errgroup.Group
	requests.SetLimit(16)
	for _, name := range members {
		requests.Go(func() error { return do(ctx, h.seen.Pods[name]) })
	}
	return requests.Wait()
}

func (h *hook) deletePod(ctx context.Context, pod *corev1.Pod) error {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	return kube.UnlessGone(h.kube.CoreV1().Pods(h.Namespace).Delete(ctx, pod.Name, options))
}

func (h *hook) relabel(ctx context.Context, pod *corev1.Pod) error {
	rack := h.snapshot.Racks[slices.IndexFunc(h.snapshot.Racks, func(r policy.Rack) bool {
		return slices.ContainsFunc(r.Members, func(m policy.Member) bool { return m.Name == pod.Name })
	})]
	return kube.Patch(ctx, h.kube.CoreV1().Pods(h.Namespace), pod.Name, kube.Metadata{
		UID: pod.UID, Labels: map[string]string{appsv1.ControllerRevisionHashLabelKey: rack.Revision},
	})
}

func (h *hook) grant(ctx context.Context, a policy.Action) error {
	var seeds []string
	for _, name := range a.Seeds {
		address := h.seen.Pods[name].Status.PodIP
		if address == "" {
			return fmt.Errorf("%s has no address yet", name)
		}
		seeds = append(seeds, address)
	}
	pod := h.seen.Pods[a.Members[0]]
	return kube.Patch(ctx, h.kube.CoreV1().Pods(h.Namespace), pod.Name, kube.Metadata{
		UID: pod.UID, Annotations: kube.Annotations{group.AnnotationJoin: strings.Join(seeds, ",")},
	})
}

// scale tests the old number, so that a repeated request cannot remove a second member.
func (h *hook) scale(ctx context.Context, set *appsv1.StatefulSet, replicas int32, dryRun []string) error {
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/spec/replicas","value":%d},{"op":"replace","path":"/spec/replicas","value":%d}]`, *set.Spec.Replicas, replicas)
	return h.patchScale(ctx, set.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: passingManager, DryRun: dryRun})
}

func (h *hook) patchScale(ctx context.Context, rack string, kind types.PatchType, patch []byte, options metav1.PatchOptions) error {
	return h.kube.AppsV1().RESTClient().Patch(kind).
		Namespace(h.Namespace).Resource("statefulsets").Name(rack).SubResource("scale").
		VersionedParams(&options, scheme.ParameterCodec).Body(patch).Do(ctx).Error()
}

// stop deletes the pods itself. Under OrderedReady, Kubernetes would wait for
// ever for members that the shutdown has left unready.
func (h *hook) stop(ctx context.Context) error {
	running := slices.DeleteFunc(slices.Collect(maps.Values(h.seen.Sets)), func(set *appsv1.StatefulSet) bool { return *set.Spec.Replicas == 0 })
	if len(running) > 0 {
		h.shutDown(ctx)
	}
	for _, set := range running {
		if err := h.scale(ctx, set, 0, nil); err != nil {
			return err
		}
	}
	var members []string
	for _, m := range h.seen.Members {
		if m.Pod != nil && h.seen.Sets[m.Rack] != nil && m.Pod.Labels[appsv1.StatefulSetPodNameLabel] != "" {
			members = append(members, m.Name)
		}
	}
	return h.eachPod(ctx, members, h.deletePod)
}

// shutDown only spares the members work at their next start. They still get
// their SIGTERM, so a database that cannot be reached can be stopped.
func (h *hook) shutDown(ctx context.Context) {
	if h.snapshot.Database == nil {
		h.log.Printf("not telling the database of the shutdown: %s", h.snapshot.Unreachable)
	} else if err := h.driver.Shutdown(ctx); err != nil {
		h.log.Printf("could not ready the database for the shutdown: %v", err)
	}
}
