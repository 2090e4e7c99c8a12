package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/operators"
	"github.com/rackwave/rackwave/internal/policy"
)

// Operator returns the clients with which to follow an operator's resource.
func (o *Observer) Operator() operators.Clients {
	return operators.Clients{Kube: o.Kube, Dynamic: o.Dynamic, Namespace: o.Namespace}
}

func (o *Observer) addOperated(ctx context.Context, g *Group, want group.Rack, now time.Time) error {
	seen, err := operators.Observe(ctx, o.Operator(), want)
	if err != nil {
		return err
	}
	state, suspects := o.operated(seen, now)
	g.suspects = append(g.suspects, suspects...)
	g.add(policy.Rack{Name: want.Ref(), Applied: seen.Applied, SelfRolling: state})
	return nil
}

// ExplainOperated is Explain for a step that follows one operator's resource, and reads no world.
func (o *Observer) ExplainOperated(ctx context.Context, seen operators.State) (policy.SelfRolling, error) {
	now := time.Now()
	state, suspects := o.operated(seen, now)
	g := &Group{suspects: suspects}
	o.blame(g, now)
	err := o.Explain(ctx, g)
	return *state, err
}

// operated returns the state of an operator's resource, and the suspects whose blame adds a cause to its reason.
func (o *Observer) operated(seen operators.State, now time.Time) (*policy.SelfRolling, []suspect) {
	own := &Group{World: &World{Pods: map[string]*corev1.Pod{}}, spec: &o.Plan.Spec}
	for i, pod := range seen.Pods {
		own.Pods[pod.Name] = &seen.Pods[i]
	}
	var members []*policy.Member
	for i := range seen.StatefulSets {
		places := own.places(&seen.StatefulSets[i])
		o.suspectMembers(own, &seen.StatefulSets[i], places, now)
		for j := range places {
			members = append(members, &places[j])
		}
	}
	refusal := ""
	for i := range seen.Deployments {
		members = append(members, o.suspectPods(own, &seen.Deployments[i], now)...)
		refusal = cmp.Or(refusal, replicaFailure(&seen.Deployments[i]))
	}

	state := &policy.SelfRolling{Finished: seen.Finished, Reason: seen.Reason + refusal, Progress: seen.Reason}
	for i, s := range own.suspects {
		own.suspects[i].blame = func(cause string) {
			s.blame(cause)
			state.Reason = seen.Reason + firstExplained(members) + refusal
		}
	}
	return state, own.suspects
}

// suspectPods notes the pods of a Deployment that are not Ready, and returns them.
func (o *Observer) suspectPods(g *Group, d *appsv1.Deployment, now time.Time) (unready []*policy.Member) {
	for _, pod := range g.podsOf(d) {
		if m := memberOf(pod); m.Phase != policy.Ready {
			unready = append(unready, &m)
			g.suspects = append(g.suspects, suspect{stuckPod: o.stuck(pod, &d.Spec.Template, now), blame: func(cause string) { m.Cause = cause }})
		}
	}
	return unready
}

// firstExplained returns the end of a sentence about the first member that is down for a known reason, or "".
func firstExplained(members []*policy.Member) string {
	if i := slices.IndexFunc(members, func(m *policy.Member) bool { return m.Why() != "" }); i >= 0 {
		return "; " + members[i].Describe()
	}
	return ""
}
