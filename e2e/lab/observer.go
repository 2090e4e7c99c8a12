package lab

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/rackwave/rackwave/e2e/lab/kubelet"
)

// Observer watches the pods of a namespace's StatefulSets. It reads nothing that the hooks write.
//
// A member is down while its pod is missing, terminating or not Ready. A member that a scale-up adds
// counts from when it is first Ready, and one that a scale-down removes stops counting.
type Observer struct {
	env *Env

	mu      sync.Mutex
	members map[string]*member
	version int // of the newest pod seen
	report  Report
}

type member struct {
	rack    string
	uid     types.UID
	up      bool
	counts  bool
	deleted bool
}

// Report is what an Observer has seen.
type Report struct {
	// Deletions has every deletion of a member's pod, in order.
	Deletions     []Deletion
	MostDown      int
	MostRacksDown int
}

// Deletion is the end of one pod, and the start of its successor.
type Deletion struct {
	Pod, Rack string
	UID       types.UID
	Revision  string
	At        time.Time
	WasReady  bool
	Evicted   bool     // through the Eviction API
	Removed   bool     // by a scale-down, so that it has no successor
	AlsoDown  []string // the other members that were down just then

	NewUID      types.UID
	NewRevision string
	ReadyAt     time.Time // zero until the successor is Ready
}

// Observe starts an observer, which runs until the test ends.
func (e *Env) Observe() *Observer {
	e.T.Helper()
	o := &Observer{env: e, members: map[string]*member{}}
	informer := informers.NewFilteredPodInformer(e.Client, e.Namespace, 0, nil, func(options *metav1.ListOptions) {
		options.LabelSelector = appsv1.StatefulSetPodNameLabel
	})
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(obj any, initial bool) { o.see(obj.(*corev1.Pod), initial, false) },
		UpdateFunc: func(_, obj any) { o.see(obj.(*corev1.Pod), false, false) },
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			o.see(obj.(*corev1.Pod), false, true)
		},
	})
	require.NoError(e.T, err)
	go informer.RunWithContext(e.T.Context())
	require.True(e.T, cache.WaitForCacheSync(e.T.Context().Done(), handler.HasSynced))
	e.OnFailure(func() string { return o.snapshot().String() })
	return o
}

func (o *Observer) see(pod *corev1.Pod, initial, gone bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.version = max(o.version, version(pod))
	m := o.members[pod.Name]
	if m == nil {
		m = &member{rack: strings.TrimSuffix(pod.GenerateName, "-"), uid: pod.UID, counts: initial, deleted: pod.DeletionTimestamp != nil}
		o.members[pod.Name] = m
	}
	if m.uid != pod.UID {
		if !m.deleted { // The watch was broken while it happened.
			o.record(m, Deletion{Pod: pod.Name})
		}
		m.uid, m.deleted = pod.UID, false
	}
	if !m.deleted && (gone || pod.DeletionTimestamp != nil) {
		o.record(m, Deletion{Pod: pod.Name, Revision: revisionOf(pod), Evicted: evicted(pod), Removed: o.scaledAway(m.rack, pod)})
	}
	m.up = !gone && kubelet.Ready(pod)
	m.counts = m.counts || m.up
	o.noteSuccessor(pod, m.up)

	down, racks := o.down()
	o.report.MostDown = max(o.report.MostDown, len(down))
	o.report.MostRacksDown = max(o.report.MostRacksDown, racks)
}

func (o *Observer) record(m *member, d Deletion) {
	down, _ := o.down()
	d.AlsoDown = slices.DeleteFunc(down, func(name string) bool { return name == d.Pod })
	d.Rack, d.UID, d.At, d.WasReady = m.rack, m.uid, time.Now(), m.up
	o.report.Deletions = append(o.report.Deletions, d)
	m.deleted, m.counts = true, m.counts && !d.Removed
}

func (o *Observer) noteSuccessor(pod *corev1.Pod, up bool) {
	for i := range slices.Backward(o.report.Deletions) {
		d := &o.report.Deletions[i]
		if d.Pod != pod.Name {
			continue
		}
		if d.UID != pod.UID && d.ReadyAt.IsZero() {
			if d.NewUID, d.NewRevision = pod.UID, revisionOf(pod); up {
				d.ReadyAt = time.Now()
			}
		}
		return
	}
}

func (o *Observer) down() (names []string, racks int) {
	inRacks := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(o.members)) {
		if m := o.members[name]; m.counts && !m.up {
			names, inRacks[m.rack] = append(names, name), true
		}
	}
	return names, len(inRacks)
}

func (o *Observer) scaledAway(rack string, pod *corev1.Pod) bool {
	set, err := o.env.Client.AppsV1().StatefulSets(pod.Namespace).Get(o.env.T.Context(), rack, metav1.GetOptions{})
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	ordinal, _ := strconv.Atoi(pod.Labels[appsv1.PodIndexLabel])
	return set.DeletionTimestamp != nil || ordinal >= int(*set.Spec.Replicas)
}

func evicted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == "EvictionByEvictionAPI" })
}

// version relies on etcd, whose resource versions are numbers that grow.
func version(object metav1.Object) int {
	n, _ := strconv.Atoi(object.GetResourceVersion())
	return n
}

// Report returns what has happened so far, once the watch has caught up with the API server.
func (o *Observer) Report() Report {
	o.env.T.Helper()
	pods := o.env.Members()
	o.env.Await("the observer to catch up", func() error {
		o.mu.Lock()
		defer o.mu.Unlock()
		for _, pod := range pods {
			if version(&pod) > o.version {
				return fmt.Errorf("it has not seen the latest of %s", pod.Name)
			}
		}
		return nil
	})
	return o.snapshot()
}

// AwaitDeletions waits until n pods have been deleted.
func (o *Observer) AwaitDeletions(n int) {
	o.env.T.Helper()
	o.env.Await(fmt.Sprint(n, " deletions"), func() error {
		if report := o.snapshot(); len(report.Deletions) < n {
			return fmt.Errorf("so far: %v", report.Order())
		}
		return nil
	})
}

func (o *Observer) snapshot() Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	report := o.report
	report.Deletions = slices.Clone(report.Deletions)
	return report
}

// Order names the deleted pods, in order, once for each deletion.
func (r Report) Order() (pods []string) {
	for _, d := range r.Deletions {
		pods = append(pods, d.Pod)
	}
	return pods
}

// Racks names the racks in the order of their deletions, once for each unbroken run of them.
func (r Report) Racks() (racks []string) {
	for _, d := range r.Deletions {
		racks = append(racks, d.Rack)
	}
	return slices.Compact(racks)
}

func (r Report) String() string {
	lines := []string{fmt.Sprintf("observer: at most %d members down, in at most %d racks", r.MostDown, r.MostRacksDown)}
	for _, d := range r.Deletions {
		lines = append(lines, fmt.Sprintf("  %s deleted %s (ready %t, evicted %t, also down %v): %s -> %s",
			d.At.Format("15:04:05.000"), d.Pod, d.WasReady, d.Evicted, d.AlsoDown, d.Revision, d.NewRevision))
	}
	return strings.Join(lines, "\n")
}
