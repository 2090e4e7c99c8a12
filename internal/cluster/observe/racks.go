package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/rackwave/rackwave/internal/driver"
	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/policy"
	"github.com/rackwave/rackwave/internal/statefulset"
)

// Group is a World in the terms of the policy and of the drivers.
type Group struct {
	*World
	// Racks are in the plan's order, with retired racks last.
	Racks   []policy.Rack
	Members []driver.Member

	spec     *group.Spec
	suspects []suspect
}

// Group interprets a world. It asks the API server only for what a world does
// not hold: revisions it has not seen, growing claims and self-rolling racks.
func (o *Observer) Group(ctx context.Context, w *World, now time.Time) (*Group, error) {
	if o.claims == nil || slices.ContainsFunc(slices.Collect(maps.Values(o.claims)), growing) {
		if _, err := o.Claims(ctx); err != nil {
			return nil, err
		}
	}
	g := &Group{World: w, spec: &o.Plan.Spec}
	for _, want := range o.Plan.Racks {
		add := o.addOperated
		switch want.Kind {
		case group.StatefulSet:
			add = o.addStatefulSet
		case group.Deployment:
			add = o.addDeployment
		}
		if err := add(ctx, g, want, now); err != nil {
			return nil, fmt.Errorf("reading %s: %w", want.Ref(), err)
		}
	}
	departed := w.Census.Departed()
	slices.SortFunc(departed, func(a, b *appsv1.StatefulSet) int { return strings.Compare(a.Name, b.Name) })
	for _, set := range departed {
		rack := o.rackOf(g, set)
		rack.Retired = true
		if refusal := w.Census.RefuseDeparture(set, o.claims); refusal != "" {
			rack.Refusals = []string{refusal}
		}
		g.add(rack)
	}
	for _, rack := range g.Racks {
		if set := w.Sets[rack.Name]; set != nil {
			o.suspectMembers(g, set, rack.Members, now)
		}
	}
	o.blame(g, now)
	if err := o.noteLookingGates(ctx, g, now); err != nil {
		return nil, err
	}
	return g, o.noteFirstPods(ctx, g)
}

// rackOf returns what a live StatefulSet shows, whether or not the plan still has it.
func (o *Observer) rackOf(g *Group, set *appsv1.StatefulSet) policy.Rack {
	rack := policy.Rack{Name: set.Name, Replicas: int(ptr.Deref(set.Spec.Replicas, 1)), Persistent: statefulset.Persistent(set), Members: g.places(set)}
	if _, changes := statefulset.Adjust(set, o.Plan); len(changes) > 0 {
		rack.Edits.Adjust = fmt.Sprintf("adjusting %s, which restarts nothing: %s", set.Name, strings.Join(changes, ", and "))
	}
	erased := statefulset.ErasedByRestart(set, &set.Spec.Template.Spec, &o.Plan.Spec)
	for i := range rack.Members {
		rack.Members[i].ErasedByRestart = erased
	}
	return rack
}

func (o *Observer) addStatefulSet(ctx context.Context, g *Group, want group.Rack, now time.Time) error {
	set, sibling := g.Sets[want.Name], o.Plan.OfSibling(want.Name)
	if away := o.siblingAway(set, want); sibling && away != nil {
		g.add(*away)
		return nil
	}
	if set == nil {
		g.add(policy.Rack{Name: want.Name, Want: int(ptr.Deref(want.Replicas, 1))})
		return nil
	}
	willChange, err := o.willChange(ctx, set, want)
	if err != nil {
		return err
	}
	replicas := ptr.Deref(set.Spec.Replicas, 1)
	rack := o.rackOf(g, set)
	rack.WillChange, rack.Want = willChange, int(ptr.Deref(want.Replicas, replicas))
	rack.Revision, rack.Config = set.Status.UpdateRevision, set.Annotations[group.AnnotationConfigHash]
	rack.Partition, rack.MaxUnavailable = want.Partition, want.Budget(rack.Replicas)
	observed := set.Status.ObservedGeneration == set.Generation
	rack.Applied = observed && set.Annotations[group.AnnotationHash] == want.Hash && rack.Replicas == rack.Want &&
		set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	if sibling {
		o.takeAsItIs(&rack, set, want)
	}

	for i := range rack.Members {
		if m := &rack.Members[i]; m.UID != "" && observed {
			if err := o.compareRevision(ctx, m, g.Pods[m.Name], set); err != nil {
				return err
			}
			// A restart for the volume's sake would bring the new template too.
			if rack.HoldBack(i); !m.HeldBack {
				o.noteGrowth(m, g.Pods[m.Name], set, now)
			}
		}
	}
	g.add(rack)
	return nil
}

// places returns a StatefulSet's members, then any pods that it has yet to remove.
func (g *Group) places(set *appsv1.StatefulSet) []policy.Member {
	var members []policy.Member
	placed := map[string]bool{}
	for i := range int(ptr.Deref(set.Spec.Replicas, 1)) {
		m := policy.Member{Name: statefulset.MemberName(set, i), Phase: policy.Missing}
		if pod := g.livePod(m.Name); pod != nil {
			m = g.memberOf(pod)
		}
		m.MinReady = time.Duration(set.Spec.MinReadySeconds) * time.Second
		members, placed[m.Name] = append(members, m), true
	}
	var surplus []policy.Member
	for name, pod := range g.Pods {
		if !placed[name] && statefulset.Stem(name) == set.Name && !finished(pod) && pod.Labels[appsv1.StatefulSetPodNameLabel] == name {
			surplus = append(surplus, g.memberOf(pod))
		}
	}
	slices.SortFunc(surplus, func(a, b policy.Member) int { return strings.Compare(a.Name, b.Name) })
	return append(members, surplus...)
}

func (w *World) livePod(name string) *corev1.Pod {
	if pod := w.Pods[name]; pod != nil && !finished(pod) {
		return pod
	}
	return nil
}

func (g *Group) add(rack policy.Rack) {
	g.Racks = append(g.Racks, rack)
	for i, m := range rack.Members {
		g.Members = append(g.Members, driver.Member{Name: m.Name, Rack: rack.Name, Pod: g.livePod(m.Name), Outdated: rack.WillRestart(i), Leaving: i >= rack.Want})
	}
}

// SameProcesses reports whether two observations show the same running
// containers, so that what the database said of one holds for the other.
func (g *Group) SameProcesses(other *Group) bool {
	return slices.EqualFunc(g.Members, other.Members, func(a, b driver.Member) bool {
		if a.Name != b.Name || a.Address() != b.Address() {
			return false
		}
		return a.Address() == "" || a.Pod.UID == b.Pod.UID && slices.EqualFunc(a.Pod.Status.ContainerStatuses, b.Pod.Status.ContainerStatuses,
			func(a, b corev1.ContainerStatus) bool {
				return a.Ready == b.Ready && (!b.Ready || a.RestartCount == b.RestartCount)
			})
	})
}
