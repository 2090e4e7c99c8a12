package oncall

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/internal/group"
)

// refusedStep finds a release's hook that refused before it had the journal to say
// so in. Its pod stays until the release is tried again. The last step may be nil.
func (g *Group) refusedStep(pods []corev1.Pod, last *StepStatus) *StepStatus {
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodFailed {
			continue
		}
		for _, container := range pod.Status.ContainerStatuses {
			end := container.State.Terminated
			if !ofRelease(&pod.Spec) || container.Name != group.HookContainer || end == nil {
				continue
			}
			if message := strings.TrimPrefix(end.Message, g.Plan.Group+": "); strings.HasPrefix(message, "refused: ") && (last == nil || last.Message != message) {
				return &StepStatus{Name: pod.Labels[batchv1.JobNameLabel], State: StepFailed, Time: pod.CreationTimestamp.UTC(), Message: message}
			}
		}
	}
	return nil
}

// ofRelease reports whether a hook is a HelmRelease's.
func ofRelease(hook *corev1.PodSpec) bool {
	return slices.ContainsFunc(hook.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, "--release=") })
	})
}
