package hook

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rackwave/rackwave/internal/cluster/journal"
	"github.com/rackwave/rackwave/internal/cluster/observe"
	"github.com/rackwave/rackwave/internal/driver"
	"github.com/rackwave/rackwave/internal/driver/drivers"
	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/policy"
)

const (
	// poll is how often a waiting hook asks the database, which sends no events.
	poll = time.Second
	// shortestPoll is how soon it asks after a change, when a recovery is most likely to end.
	shortestPoll = 50 * time.Millisecond
	// watchTrust is how long a waiting hook relies on its watch alone.
	watchTrust = 15 * time.Second
)

// loop is the state of a step between two rounds.
type loop struct {
	*hook
	run policy.Run
	// readAt is when the API was last read directly, and acted says that the watch may not show the last write.
	readAt time.Time
	acted  bool
	// changedAt is when the hook last acted on the group, or saw it change.
	changedAt time.Time
	// setbacks counts the actions in a row that did not go through.
	setbacks int
}

// loop takes the policy's actions until it ends the step.
func (h *hook) loop(ctx context.Context) (policy.Action, error) {
	l := &loop{hook: h, acted: true}
	for lastSeen := time.Now(); ctx.Err() == nil; {
		began := time.Now()
		action, err := l.decide(ctx)
		switch {
		case errors.Is(err, errSuperseded):
			return action, err
		case err != nil && time.Since(lastSeen) > h.plan.Spec.Timeouts.Stall.Duration:
			return action, fmt.Errorf("could not observe the group for %s: %w", h.plan.Spec.Timeouts.Stall.Duration, err)
		case err != nil:
			h.reporter.say(policy.Action{Verb: policy.Wait, Reason: "waiting to observe the group: " + err.Error()}, "")
			sleep(ctx, poll)
			continue
		}
		lastSeen = time.Now()
		switch {
		case action.Verb == policy.Ask:
			// An approval is shown only once the journal has its ID.
		case action.Ends():
			// No later round would make up for a write that fails.
			if err := retry(ctx, h.showApproval); err != nil {
				h.log.Printf("could not show which approval is awaited: %v", err)
			}
		default:
			h.reporter.try(ctx, h.showApproval)
		}
		h.history.Decided(h.snapshot, action)
		if action.Ends() {
			return action, nil
		}
		if err := l.take(ctx, action, time.Since(began)); err != nil {
			return action, err
		}
	}
	return policy.Action{}, ctx.Err()
}

// decide returns the next action. It starts from the watch, and reads the API
// server when the policy asks for that.
func (l *loop) decide(ctx context.Context) (action policy.Action, err error) {
	world := l.watch.World()
	if world == nil || l.acted || time.Since(l.readAt) > watchTrust || l.superseded(world.Plan) {
		if world, err = l.read(ctx); err != nil {
			return action, err
		}
	}
	if err := l.look(ctx, world); err != nil {
		return action, err
	}
	asked := l.seen
	for action = l.run.Next(l.snapshot); action.Verb == policy.Confirm; action = l.run.Next(l.snapshot) {
		if err := l.confirm(ctx, asked, action.Members); err != nil {
			return action, err
		}
	}
	return action, nil
}

// confirm takes a new snapshot of the API server, with what the database said of the asked one.
func (l *loop) confirm(ctx context.Context, asked *observe.Group, batch []string) error {
	disruptions := l.disruptions(ctx, batch)
	world, err := l.read(ctx)
	if err != nil {
		return err
	}
	if err := l.interpret(ctx, world, l.snapshot.Database, l.snapshot.Unreachable); err != nil {
		return err
	}
	l.snapshot.Reading, l.snapshot.Disruptions = policy.Confirmed, disruptions
	if !asked.SameProcesses(l.seen) {
		l.snapshot.Reading, l.acted = policy.Overtaken, true
	}
	return nil
}

func (l *loop) read(ctx context.Context) (*observe.World, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	world, err := l.observer.Read(ctx)
	if err != nil {
		return nil, err
	}
	if l.superseded(world.Plan) {
		return nil, errSuperseded
	}
	l.readAt, l.acted = time.Now(), false
	return world, nil
}

// take carries an action out, and waits for as long as is due after it.
func (l *loop) take(ctx context.Context, action policy.Action, observing time.Duration) error {
	l.reporter.say(action, l.progress())
	var err error
	if action.Verb == policy.Wait {
		err = l.idle(ctx)
	} else {
		l.acted = true
		err = l.act(ctx, action)
		l.changedAt = time.Now()
	}
	if errors.Is(err, journal.ErrTakenOver) || errors.Is(err, journal.ErrRefused) && !passing(err) {
		return err
	}
	if err != nil {
		l.log.Printf("%s: %v", action.Reason, err)
	} else {
		l.recordAction(action)
	}
	l.run.Report(&l.journal.Journal, action.Verb, err)

	// A database that is slow to answer gets twice as long to rest.
	rest := max(poll, 2*observing)
	switch {
	case err != nil || action.Rule == policy.RuleDisruptionBudget:
		// A disruption budget notices a ready pod a moment after the hook does.
		l.setbacks++
		sleep(ctx, min(25*time.Millisecond<<min(l.setbacks, 8), 2*rest))
	case action.Verb == policy.Drain && l.snapshot.Database.Standing(action.Members[0]).Drained:
	case action.Verb == policy.Drain:
		sleep(ctx, rest)
	case action.Verb == policy.Wait:
		select {
		case <-ctx.Done():
		case <-l.watch.Changed:
			l.changedAt = time.Now()
		case <-time.After(max(min(time.Since(l.changedAt)/4, poll), shortestPoll, 2*observing)):
		}
	case action.Verb != policy.Quiesce && action.Verb != policy.Restore:
		l.setbacks = 0
	}
	return nil
}

// idle does what is due while the step waits.
func (l *loop) idle(ctx context.Context) error {
	if err := l.journal.SaveChanges(ctx); err != nil {
		return err
	}
	if tidier, tidies := l.driver.(driver.Tidier); tidies && policy.AtRest(l.snapshot) {
		return tidier.Tidy(ctx)
	}
	return nil
}

// look takes a snapshot of a world and of the database.
func (h *hook) look(ctx context.Context, world *observe.World) error {
	if err := h.interpret(ctx, world, nil, ""); err != nil {
		return err
	}
	h.logUnexplained(ctx, h.observer.Explain(ctx, h.seen))
	view, err := h.driver.Observe(ctx, h.seen.Members)
	if err != nil {
		h.snapshot.Unreachable = err.Error()
	} else {
		h.snapshot.Database = view
	}
	// One slow reply must not look like a long run of them.
	h.snapshot.Now = time.Now()
	return ctx.Err()
}

func (h *hook) logUnexplained(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		h.log.Printf("could not find out why a pod is late: %v", err)
	}
}

func (h *hook) interpret(ctx context.Context, world *observe.World, view policy.Database, unreachable string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	now := time.Now()
	seen, err := h.observer.Group(ctx, world, now)
	if err != nil {
		return err
	}
	h.noteChanges(seen.Racks)
	control := group.ControlOf(world.Plan.Annotations, now)
	h.seen, h.snapshot = seen, &policy.Snapshot{
		Now: now, Started: h.started, Spec: &h.plan.Spec, Plan: h.Plan, Step: h.Step, Turn: h.turn,
		Racks: seen.Racks, Database: view, Unreachable: unreachable, CannotDrain: !drivers.Of(&h.plan.Spec).MovesData,
		Journal: &h.journal.Journal, Paused: control.Paused, Lifted: control.Lifted(),
		Approved: world.Plan.Annotations[group.AnnotationApproved], MayAwaitApproval: h.Engine == group.Flux,
		Recheck: world.Plan.Annotations[group.AnnotationRecheck], PauseEndsStep: h.Engine == group.Helm,
	}
	return nil
}

func (h *hook) progress() string {
	if h.snapshot.Database == nil {
		return ""
	}
	return h.snapshot.Database.Progress()
}
