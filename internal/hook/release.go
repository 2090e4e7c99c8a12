package hook

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/operator"
	"github.com/rackwave/rackwave/internal/rollout"
)

// release passes a change to an operator's resource one pool at a time.
func (h *hook) release(ctx context.Context) (rollout.Action, error) {
	var stall rollout.Stall
	for ; ctx.Err() == nil; sleep(ctx, poll) {
		if err := h.journal.Save(ctx); err != nil && !passing(err) {
			return rollout.Action{}, err
		}
		action, err := h.releaseNext(ctx)
		if err != nil || action.Ends() {
			return action, err
		}
		if limit := h.plan.Spec.Timeouts.Stall.Duration; stall.Since(action.Reason, time.Now()) >= limit {
			action.Verb, action.Reason = rollout.Fail, fmt.Sprintf("no progress for %s: %s", limit, action.Reason)
			return action, nil
		}
		h.reporter.say(action, "")
	}
	return rollout.Action{}, ctx.Err()
}

func (h *hook) releaseNext(ctx context.Context) (rollout.Action, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	waiting := func(reason any) rollout.Action {
		return rollout.Action{Verb: rollout.Wait, Reason: fmt.Sprintf("releasing %s: %v", h.Rack, reason)}
	}
	live, err := h.kube.CoreV1().ConfigMaps(h.Namespace).Get(ctx, h.planObject.Name, metav1.GetOptions{})
	switch {
	case err != nil:
		return waiting(err), nil
	case h.superseded(live):
		return rollout.Action{}, errSuperseded
	case group.ControlOf(live.Annotations, time.Now()).Paused:
		return waiting("paused: run `rackwave resume` to go on"), nil
	}
	state, err := operator.Release(ctx, h.observer.Operator(), h.plan, h.plan.Racks[h.turn])
	switch {
	case err != nil:
		return waiting(err), nil
	case !state.Finished:
		return waiting(state.Reason), nil
	}
	return rollout.Action{Verb: rollout.Done, Reason: "every pool of " + h.Rack + " is released"}, nil
}
