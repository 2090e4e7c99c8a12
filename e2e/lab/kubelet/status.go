package kubelet

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackwave/rackwave/e2e/lab/sandbox"
)

// publish starts from the watch's copy of the pod, which saves a read unless that copy is stale.
func (w *worker) publish(ctx context.Context) (err error) {
	known := w.pod()
	pods := w.kubelet.config.Client.CoreV1().Pods(known.Namespace)
	for live := known; live.UID == known.UID; {
		pod := live.DeepCopy()
		finished := w.describe(&pod.Status)
		if _, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{}); apierrors.IsConflict(err) {
			if live, err = pods.Get(ctx, known.Name, metav1.GetOptions{}); err == nil {
				continue
			}
		}
		if err != nil || !finished || pod.DeletionTimestamp == nil {
			return err
		}
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	}
	return nil
}

// describe brings a status up to date, and reports whether the pod has finished.
func (w *worker) describe(status *corev1.PodStatus) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	status.HostIP, status.StartTime = sandbox.Gateway, new(w.started.Rfc3339Copy())
	if w.ip != "" {
		status.PodIP, status.PodIPs = w.ip, []corev1.PodIP{{IP: w.ip}}
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	var unready []string
	for _, c := range w.containers {
		if c.init {
			status.InitContainerStatuses = append(status.InitContainerStatuses, *c.status.DeepCopy())
		} else {
			status.ContainerStatuses = append(status.ContainerStatuses, *c.status.DeepCopy())
		}
		if !c.status.Ready && (!c.init || c.sidecar()) {
			unready = append(unready, c.spec.Name)
		}
	}
	status.Phase = w.phase(status.ContainerStatuses)
	if w.finished && w.preemptedAs != "" {
		status.Reason, status.Message = "Terminated", "Pod was terminated in response to imminent node shutdown."
	}
	setCondition(status, corev1.PodReadyToStartContainers, w.ip != "" && !w.finished, "", "")
	setCondition(status, corev1.PodInitialized, w.initialized, "ContainersNotInitialized", "")
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		setCondition(status, kind, len(unready) == 0, "ContainersNotReady", fmt.Sprint("containers with unready status: ", unready))
	}
	return w.finished
}

func (w *worker) phase(containers []corev1.ContainerStatus) corev1.PodPhase {
	neverRan := func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.LastTerminationState.Terminated == nil
	}
	unsuccessful := func(c corev1.ContainerStatus) bool {
		return c.State.Terminated == nil || c.State.Terminated.ExitCode != 0
	}
	switch {
	case !w.finished && slices.ContainsFunc(containers, neverRan):
		return corev1.PodPending
	case !w.finished:
		return corev1.PodRunning
	case w.preemptedAs != "":
		return w.preemptedAs
	case slices.ContainsFunc(containers, unsuccessful):
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, reason, message string) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now()}
	if !holds {
		condition.Status, condition.Reason, condition.Message = corev1.ConditionFalse, reason, message
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if status.Conditions[i].Status == condition.Status {
		condition.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = condition
}

// now is as precise as the API, so that a status equals itself once stored.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }

// Ready reports whether a pod has the Ready condition and is not being deleted.
func Ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
