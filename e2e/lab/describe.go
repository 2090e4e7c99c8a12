package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackwave/rackwave/internal/group"
)

// OnFailure adds to what Describe says.
func (e *Env) OnFailure(explain func() string) { e.explainers = append(e.explainers, explain) }

// Describe tells what is going on in the namespace. A test that fails logs it.
func (e *Env) Describe() string {
	var out strings.Builder
	fmt.Fprintln(&out, "namespace", e.Namespace)
	for _, explain := range e.explainers {
		fmt.Fprintln(&out, explain())
	}
	// The test's context has ended by the time it is cleaned up.
	ctx, all := context.Background(), metav1.ListOptions{}
	if sets, err := e.Client.AppsV1().StatefulSets(e.Namespace).List(ctx, all); err == nil {
		for _, set := range sets.Items {
			fmt.Fprintf(&out, "StatefulSet %s: %d of %d ready, wants %s; %s %s\n", set.Name, set.Status.ReadyReplicas, *set.Spec.Replicas,
				set.Status.UpdateRevision, set.Annotations[group.AnnotationVerdict], set.Annotations[group.AnnotationMessage])
		}
	}
	if pods, err := e.Client.CoreV1().Pods(e.Namespace).List(ctx, all); err == nil {
		for _, pod := range pods.Items {
			fmt.Fprintln(&out, "pod", pod.Name, PodState(&pod), pod.Status.PodIP, revisionOf(&pod))
		}
	}
	if events, err := e.Client.CoreV1().Events(e.Namespace).List(ctx, all); err == nil {
		routine := []string{"Scheduled", "SuccessfulCreate", "Completed"}
		notable := slices.DeleteFunc(events.Items, func(event corev1.Event) bool { return slices.Contains(routine, event.Reason) })
		slices.SortStableFunc(notable, func(a, b corev1.Event) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		for _, event := range last(notable, 20) {
			fmt.Fprintln(&out, "event", event.CreationTimestamp.Format("15:04:05"), event.InvolvedObject.Name, event.Reason, event.Message)
		}
	}
	for _, log := range last(e.Logs(), 14) {
		fmt.Fprintf(&out, "--- %s\n%s", filepath.Base(log.Path), strings.Join(last(slices.Collect(strings.Lines(log.Text)), 12), ""))
	}
	return out.String()
}

// Log is what a container printed between one start and its exit.
type Log struct{ Pod, Path, Text string }

// Logs returns the log of every container that has run in the namespace, in the order of their last lines.
func (e *Env) Logs() (logs []Log) {
	dir := e.Kubelet.LogDir(e.Namespace)
	entries, _ := os.ReadDir(dir)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Size() > 0 {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		text, _ := os.ReadFile(path)
		pod, _, _ := strings.Cut(file.Name(), ".")
		logs = append(logs, Log{Pod: pod, Path: path, Text: string(text)})
	}
	return logs
}

func last[S ~[]E, E any](s S, n int) S { return s[max(0, len(s)-n):] }
