package kubelet

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/rackwave/rackwave/e2e/lab/sandbox"
)

const retryDelay = 250 * time.Millisecond

// worker runs one pod, from its binding to its deletion.
type worker struct {
	kubelet    *Kubelet
	latest     atomic.Pointer[corev1.Pod]
	dir        string
	started    metav1.Time
	containers []*container // init containers first
	network    *sandbox.Network
	volumes    map[string]string // folders by name
	token      []byte

	stop      context.CancelFunc // ends the containers, within the grace period
	abandon   context.CancelFunc // ends them at once, and reports no more
	abandoned <-chan struct{}
	changed   chan struct{}
	reproject chan struct{}

	mu          sync.Mutex // also guards the containers' state
	ip          string
	initialized bool
	finished    bool
	preemptedAs corev1.PodPhase
}

func startWorker(ctx context.Context, k *Kubelet, pod *corev1.Pod) *worker {
	w := &worker{
		kubelet: k, dir: filepath.Join(k.config.StateDir, string(pod.UID)), started: metav1.Now(),
		volumes: map[string]string{}, initialized: len(pod.Spec.InitContainers) == 0,
		changed: make(chan struct{}, 1), reproject: make(chan struct{}, 1),
	}
	for _, spec := range pod.Spec.InitContainers {
		w.containers = append(w.containers, newContainer(w, spec, true))
	}
	for _, spec := range pod.Spec.Containers {
		w.containers = append(w.containers, newContainer(w, spec, false))
	}
	exists, abandon := context.WithCancel(ctx)
	wanted, stop := context.WithCancel(exists)
	w.stop, w.abandon, w.abandoned = stop, abandon, exists.Done()
	w.update(pod)
	go w.report(exists)
	go func() {
		w.run(wanted)
		w.change(func() { w.finished = true })
		_ = os.RemoveAll(w.dir)
	}()
	return w
}

func (w *worker) pod() *corev1.Pod { return w.latest.Load() }

func (w *worker) update(pod *corev1.Pod) {
	w.latest.Store(pod)
	notify(w.reproject)
	if pod.DeletionTimestamp != nil {
		w.stop()
		notify(w.changed)
	}
}

// change edits the state, and has the new status reported.
func (w *worker) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	notify(w.changed)
}

func (w *worker) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for err := w.mountVolumes(ctx); err != nil; err = w.mountVolumes(ctx) {
		klog.InfoS("cannot mount volumes yet", "pod", klog.KObj(w.pod()), "err", err)
		if notify(w.changed); !sleep(ctx, retryDelay) {
			return
		}
	}
	network, err := sandbox.NewNetwork()
	if err != nil {
		panic(err)
	}
	defer network.Close()
	w.change(func() { w.network, w.ip = network, network.IP })

	var background, main sync.WaitGroup
	defer background.Wait()
	defer cancel()
	background.Go(func() { w.keepProjecting(ctx) })
	for _, c := range w.containers {
		switch {
		case c.sidecar():
			background.Go(func() { c.keepRunning(ctx) })
		case !c.init:
			w.change(func() { w.initialized = true })
			main.Go(func() { c.keepRunning(ctx) })
		case !c.keepRunning(ctx):
			return
		}
	}
	main.Wait()
}

// report writes the pod's status whenever it changes, and completes its deletion once it has finished.
func (w *worker) report(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
		}
		err := w.publish(ctx)
		if err != nil && !apierrors.IsNotFound(err) {
			klog.InfoS("status will be retried", "pod", klog.KObj(w.pod()), "err", err)
			sleep(ctx, retryDelay)
			notify(w.changed)
		}
	}
}

func (w *worker) gracePeriod() time.Duration {
	pod := w.pod()
	seconds := pod.Spec.TerminationGracePeriodSeconds
	if pod.DeletionGracePeriodSeconds != nil {
		seconds = pod.DeletionGracePeriodSeconds
	}
	return time.Duration(*seconds) * time.Second
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
