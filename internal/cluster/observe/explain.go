package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	"github.com/rackwave/rackwave/internal/policy"
)

const (
	// ordinaryStep is how long one step of a pod's start or end may take before it needs explaining.
	ordinaryStep = 30 * time.Second
	// ordinaryGap is the same for the time in which a member has no pod.
	ordinaryGap = 5 * time.Second
	// explainEvery and explainAfterError space the reads, and explainTimeout keeps one from holding a rollout up.
	explainEvery      = 10 * time.Second
	explainAfterError = time.Minute
	explainTimeout    = 3 * time.Second
	// refusalLasts is more than a controller's longest back-off, 1000 s, and the 5 min for which it may drop Events.
	refusalLasts = 25 * time.Minute
)

// evidence is what has been read only to explain a wait. No decision rests on it.
type evidence struct {
	events        map[types.UID]events
	pendingClaims map[string]types.UID
	// revised says when each of the racks' current templates was first applied.
	revised map[string]time.Time
	// next is when it may be read again.
	next time.Time
}

// place is what an Observer remembers of a member's pods.
type place struct {
	// filled is when its last pod was created, and emptied when it was first seen to have none.
	filled, emptied time.Time
}

// suspect is a pod that is not Ready, or a member that has none.
type suspect struct {
	stuckPod
	// set and member are for one that has none.
	set    *appsv1.StatefulSet
	member string
	// blame records the cause in the group.
	blame func(cause string)
}

// patience is how long one step of a pod's start may take. It is short enough for a cause to be
// known, or a turn at the join gate given, before any of the group's timeouts ends the wait.
func (o *Observer) patience() time.Duration {
	timeouts := o.Plan.Spec.Timeouts
	return min(ordinaryStep, timeouts.Broken.Duration/2, timeouts.Stall.Duration/2)
}

func (o *Observer) stuck(pod *corev1.Pod, template *corev1.PodTemplateSpec, now time.Time) stuckPod {
	return stuckPod{pod, template, func(since time.Time) bool { return now.Sub(since) >= o.patience() }}
}

// suspectMembers notes those of a rack that may need explaining.
func (o *Observer) suspectMembers(g *Group, set *appsv1.StatefulSet, members []policy.Member, now time.Time) {
	if o.places == nil {
		o.places = map[string]place{}
	}
	// Under OrderedReady, the controller does not try to create a pod behind one that is not Ready.
	held := false
	for i := range members {
		m := &members[i]
		pod, at := g.Pods[m.Name], o.places[m.Name]
		if pod != nil {
			at = place{filled: pod.CreationTimestamp.Time}
		} else if at.emptied.IsZero() {
			at.emptied = now
		}
		o.places[m.Name] = at
		late := pod == nil && !held && (o.Once || now.Sub(at.emptied) >= min(ordinaryGap, o.patience()))
		if late || pod != nil && m.Phase != policy.Ready {
			g.suspects = append(g.suspects, suspect{o.stuck(pod, &set.Spec.Template, now), set, m.Name, func(cause string) { m.Cause = cause }})
		}
		held = held || m.Phase != policy.Ready && set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
	}
}

// blame gives each suspect the cause that its pod and the evidence show.
func (o *Observer) blame(g *Group, now time.Time) {
	for _, s := range g.suspects {
		if s.Pod != nil {
			s.blame(s.obstacle(&o.evidence))
		} else {
			s.blame(o.uncreated(s, now))
		}
	}
}

// uncreated passes over a refusal that is older than the member's last pod or the rack's template, or is no longer repeated.
func (o *Observer) uncreated(s suspect, now time.Time) string {
	revised, read := o.evidence.revised[s.set.Status.UpdateRevision]
	since := slices.MaxFunc([]time.Time{revised, o.places[s.member].filled.Add(time.Second), now.Add(-refusalLasts)}, time.Time.Compare)
	// Kubernetes has spelt the verb both with a capital and without.
	refusal := o.evidence.events[s.set.UID].refusal("reate Pod "+s.member+" in StatefulSet ", since)
	if !read || refusal == "" {
		return ""
	}
	return "its pod cannot be created: " + Quote(refusal, s.template)
}

// Explain adds to a group the causes that only Events show. It makes requests only
// while a pod is late, and then seldom. After an error the group is still good to use.
func (o *Observer) Explain(ctx context.Context, g *Group) error {
	now := time.Now()
	if now.Before(o.evidence.next) {
		return nil
	}
	var objects []types.UID
	var claims, revisions []string
	for _, s := range g.suspects {
		switch {
		case s.Pod == nil && !slices.Contains(objects, s.set.UID):
			objects, revisions = append(objects, s.set.UID), append(revisions, s.set.Status.UpdateRevision)
		case s.Pod == nil:
		case s.needsEvents():
			objects = append(objects, s.UID)
		case s.needsClaims():
			claims = append(claims, s.claimNames()...)
		}
	}
	var err error
	if o.evidence = (evidence{}); len(objects)+len(claims) > 0 {
		o.evidence, err = o.gather(ctx, objects, claims, revisions)
		o.evidence.next = now.Add(min(explainEvery, o.patience()))
	}
	if err != nil {
		o.evidence.next = now.Add(explainAfterError)
	}
	o.blame(g, now)
	return err
}

func (o *Observer) gather(ctx context.Context, objects []types.UID, claims, revisions []string) (evidence, error) {
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	found := evidence{revised: map[string]time.Time{}}
	var claimsErr, eventsErr error
	found.pendingClaims, claimsErr = o.pendingClaims(ctx, claims)
	for _, uid := range found.pendingClaims {
		objects = append(objects, uid)
	}
	if len(objects) > 0 {
		found.events, eventsErr = o.eventsOf(ctx, objects...)
	}
	for _, name := range revisions {
		// The other tests of an Event's age still hold if this one cannot be made.
		found.revised[name] = time.Time{}
		if revision, err := o.Kube.AppsV1().ControllerRevisions(o.Namespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
			found.revised[name] = revision.CreationTimestamp.Time
		}
	}
	return found, errors.Join(claimsErr, eventsErr)
}

// pendingClaims does not go through Claims, whose result decisions rest on.
func (o *Observer) pendingClaims(ctx context.Context, names []string) (map[string]types.UID, error) {
	pending := map[string]types.UID{}
	if len(names) == 0 {
		return pending, nil
	}
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return o.Kube.CoreV1().PersistentVolumeClaims(o.Namespace).List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if claim := item.(*corev1.PersistentVolumeClaim); claim.Status.Phase == corev1.ClaimPending && slices.Contains(names, claim.Name) {
			pending[claim.Name] = claim.UID
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the volume claims: %w", err)
	}
	return pending, nil
}
