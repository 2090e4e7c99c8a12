package hook

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/operators"
	"github.com/rackwave/rackwave/internal/policy"
)

// release passes a change to an operator's resource one pool at a time.
func (h *hook) release(ctx context.Context) (policy.Action, error) {
	var run policy.Run
	pools := &policy.Pools{Spec: &h.plan.Spec, Rack: h.Rack}
	for ctx.Err() == nil {
		if err := h.journal.Save(ctx); err != nil && !passing(err) {
			return policy.Action{}, err
		}
		if err := h.readControl(ctx, pools); err != nil {
			return policy.Action{}, err
		}
		action := run.NextPool(pools)
		if action.Ends() {
			return action, nil
		}
		// Passing on is repeated at every poll, so it makes no Event.
		h.reporter.say(policy.Action{Verb: policy.Wait, Rule: action.Rule, Reason: action.Reason}, "")
		if action.Verb == policy.PassOn {
			pools.SelfRolling = h.passOn(ctx)
		}
		if !pools.Finished {
			sleep(ctx, poll)
		}
	}
	return policy.Action{}, ctx.Err()
}

func (h *hook) readControl(ctx context.Context, pools *policy.Pools) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	live, err := h.kube.CoreV1().ConfigMaps(h.Namespace).Get(ctx, h.planObject.Name, metav1.GetOptions{})
	pools.Now = time.Now()
	switch {
	case err != nil:
		pools.Unreadable = err.Error()
	case h.superseded(live):
		return errSuperseded
	default:
		pools.Unreadable, pools.Paused = "", group.ControlOf(live.Annotations, pools.Now).Paused
	}
	return nil
}

func (h *hook) passOn(ctx context.Context) policy.SelfRolling {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	state, err := operators.Release(ctx, h.observer.Operator(), h.plan, h.plan.Racks[h.turn])
	if err != nil {
		return policy.SelfRolling{Reason: err.Error()}
	}
	rolling, err := h.observer.ExplainOperated(ctx, state)
	h.logUnexplained(ctx, err)
	return rolling
}
