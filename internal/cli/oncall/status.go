package oncall

import (
	"cmp"
	"context"
	"time"

	"github.com/rackwave/rackwave/internal/cluster/journal"
	"github.com/rackwave/rackwave/internal/cluster/observe"
	"github.com/rackwave/rackwave/internal/cluster/pause"
	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/policy"
)

// Status is one entry of `rackwave status -o json`.
type Status struct {
	Name      string               `json:"name"`
	Namespace string               `json:"namespace"`
	Database  group.Database       `json:"database"`
	Paused    bool                 `json:"paused"`
	Overrides map[string]time.Time `json:"overrides,omitempty"`
	// JournalOpen says that the database or a rack holds a change that a hook must finish or undo.
	JournalOpen bool          `json:"journalOpen"`
	Step        *StepStatus   `json:"step,omitempty"`
	Canary      []StageStatus `json:"canary,omitempty"`
	Racks       []RackStatus  `json:"racks"`
	// Unexplained says why a member that is down may be shown without its cause.
	Unexplained string `json:"unexplained,omitempty"`
}

// RackStatus is one rack. Current counts the members that are ready and need no restart.
type RackStatus struct {
	Name    string         `json:"name"`
	Current int            `json:"current"`
	Total   int            `json:"total"`
	Note    string         `json:"note,omitempty"`
	Members []MemberStatus `json:"members,omitempty"`
}

// MemberStatus is one member.
type MemberStatus struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Outdated counts a rack's new template before the engine has applied it.
	Outdated bool `json:"outdated"`
	// HeldBack says that the rack's partition keeps the member on an older template.
	HeldBack bool `json:"heldBack,omitempty"`
	// OlderThan names the Secrets that have changed since the pod started.
	OlderThan []string `json:"olderThanSecrets,omitempty"`
}

// Statuses returns the status of the group of a name, or of every group if the name is empty.
func (c *Client) Statuses(ctx context.Context, name string) ([]*Status, error) {
	groups, err := c.planned(ctx, name)
	if err != nil {
		return nil, err
	}
	statuses := []*Status{}
	for _, g := range groups {
		status, err := g.Status(ctx)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	for _, g := range c.unplanned(ctx, name, groups) {
		step, err := g.unrecordedStep(ctx, nil)
		if err != nil {
			return nil, err
		}
		if step != nil {
			statuses = append(statuses, &Status{Name: g.Plan.Group, Namespace: g.namespace, Step: step, Racks: []RackStatus{}})
		}
	}
	if name != "" && len(statuses) == 0 {
		return nil, c.unknown(name)
	}
	return statuses, nil
}

// Status reads the API server only. What the database says comes from the hook.
func (g *Group) Status(ctx context.Context) (*Status, error) {
	state, err := g.read(ctx)
	if err != nil {
		return nil, err
	}
	marks, err := pause.Read(ctx, g.kube, g.namespace, g.Plan)
	if err != nil {
		return nil, err
	}
	control := group.ControlOf(g.object.Annotations, time.Now())
	status := &Status{
		Name: g.Plan.Group, Namespace: g.namespace, Database: g.Plan.Spec.Database,
		Paused: marks.Since() != "", Overrides: control.Overrides, JournalOpen: state.open(), Step: g.step(state),
		Canary: g.stages(&state.journal.Record.Journal),
	}
	if state.unexplained != nil {
		status.Unexplained = state.unexplained.Error()
	}
	if !state.running {
		blocked, err := g.unrecordedStep(ctx, status.Step)
		if err != nil {
			return nil, err
		}
		status.Step = cmp.Or(blocked, status.Step)
	}
	secrets := secretTimes{}
	for _, rack := range state.seen.Racks {
		shown := rackStatus(rack)
		for i := range shown.Members {
			m := &shown.Members[i]
			if m.OlderThan, err = g.newerSecrets(ctx, state.seen.Sets[rack.Name], state.seen.Pods[m.Name], secrets); err != nil {
				return nil, err
			}
		}
		status.Racks = append(status.Racks, shown)
	}
	return status, nil
}

type state struct {
	seen    *observe.Group
	journal *journal.Contents
	// running says that a hook holds the lock, and stashed that a rack is being recreated.
	running, stashed bool
	// unexplained is why the causes that only Events show are missing.
	unexplained error
}

func (s *state) open() bool { return s.journal.Record.Open() || s.journal.Record.ShutDown || s.stashed }

func (g *Group) read(ctx context.Context) (*state, error) {
	observer := g.observer()
	world, err := observer.Read(ctx)
	if err != nil {
		return nil, err
	}
	s := &state{}
	if s.seen, err = observer.Group(ctx, world, time.Now()); err != nil {
		return nil, err
	}
	s.unexplained = observer.Explain(ctx, s.seen)
	if s.running, err = g.hookRuns(ctx); err != nil {
		return nil, err
	}
	if s.journal, err = journal.Read(ctx, g.kube.CoreV1().ConfigMaps(g.namespace), g.Plan.Group); err != nil {
		return nil, err
	}
	stashed, err := g.secretChanged(ctx, group.JournalName(g.Plan.Group))
	s.stashed = !stashed.IsZero()
	return s, err
}

func rackStatus(rack policy.Rack) RackStatus {
	status := RackStatus{Name: rack.Name, Total: max(len(rack.Members), rack.Want)}
	switch {
	case rack.Retired:
		status.Note = "removed from git, not yet drained"
	case !rack.Applied:
		status.Note = "not yet applied"
	case rack.SelfRolling != nil && !rack.SelfRolling.Finished:
		status.Note = rack.SelfRolling.Reason
	case rack.SelfRolling != nil:
		status.Current = 1
	}
	if rack.SelfRolling != nil {
		status.Total = 1
	}
	for i, m := range rack.Members {
		member := MemberStatus{Name: m.Name, State: string(m.Phase), Reason: m.Why(), Outdated: rack.WillRestart(i) && m.UID != "", HeldBack: m.HeldBack}
		if member.Reason == "" {
			member.Reason = m.Growing
		}
		if m.Phase == policy.Ready && !member.Outdated && i < rack.Want {
			status.Current++
		}
		status.Members = append(status.Members, member)
	}
	return status
}
