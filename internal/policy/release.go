package policy

import (
	"cmp"
	"time"

	"github.com/rackwave/rackwave/internal/group"
)

// Pools is the snapshot of the step that passes a change to an operator's resource one pool at a time.
type Pools struct {
	Now  time.Time
	Spec *group.Spec
	Rack string
	// Paused says that the group is paused, and Unreadable why that is not known.
	Paused     bool
	Unreadable string
	// SelfRolling is the result of the last PassOn.
	SelfRolling
}

// NextPool is Next for that step, which has no members and needs no journal.
func (r *Run) NextPool(p *Pools) Action {
	var action *Action
	switch {
	case p.Finished:
		return *say(Done, "every pool of %s is released", p.Rack)
	case p.Unreadable != "":
		action = say(Wait, "releasing %s: %s", p.Rack, p.Unreadable)
	case p.Paused:
		action = paused()
	case p.Reason == "":
		action = say(PassOn, "releasing %s", p.Rack)
	default:
		action = say(PassOn, "releasing %s: %s", p.Rack, p.Reason)
	}
	state := action.Reason
	if action.Verb == PassOn {
		state = cmp.Or(p.Progress, state)
	}
	if limit := p.Spec.Timeouts.Stall.Duration; r.stall.since(state, p.Now) >= limit {
		return *stalled(action, limit)
	}
	return *action
}
