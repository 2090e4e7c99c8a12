package oncall

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/journal"
	"github.com/rackwave/rackwave/internal/observe"
	"github.com/rackwave/rackwave/internal/rollout"
)

// Status is one entry of `rackwave status -o json`.
type Status struct {
	Name      string               `json:"name"`
	Namespace string               `json:"namespace"`
	Database  group.Database       `json:"database"`
	Paused    bool                 `json:"paused"`
	Overrides map[string]time.Time `json:"overrides,omitempty"`
	// JournalOpen says that the database or a rack holds a change that a hook must finish or undo.
	JournalOpen bool         `json:"journalOpen"`
	Step        *StepStatus  `json:"step,omitempty"`
	Racks       []RackStatus `json:"racks"`
}

// The states of a step.
const (
	StepRunning = "running"
	StepDone    = "done"
	StepFailed  = "failed"
	StepDied    = "died"
)

// StepStatus is the running step, or the last one.
type StepStatus struct {
	Name     string    `json:"name"`
	State    string    `json:"state"`
	Time     time.Time `json:"time"`
	Message  string    `json:"message"`
	Progress string    `json:"progress,omitempty"`
	Rule     string    `json:"rule,omitempty"`
	WayOut   string    `json:"wayOut,omitempty"`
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
	// OlderThan names the Secrets that have changed since the pod started.
	OlderThan []string `json:"olderThanSecrets,omitempty"`
}

// Status reads the API server only. What the database says comes from the hook.
func (g *Group) Status(ctx context.Context) (*Status, error) {
	state, err := g.read(ctx)
	if err != nil {
		return nil, err
	}
	control := group.ControlOf(g.object.Annotations, time.Now())
	status := &Status{
		Name: g.Plan.Group, Namespace: g.namespace, Database: g.Plan.Spec.Database,
		Paused: control.Paused, Overrides: control.Overrides, JournalOpen: state.open(), Step: g.step(state),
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
}

func (s *state) open() bool { return s.journal.Record.Open() || s.journal.Record.ShutDown || s.stashed }

func (g *Group) read(ctx context.Context) (*state, error) {
	observer := &observe.Observer{Kube: g.kube, Dynamic: g.dynamic, Namespace: g.namespace, Plan: g.Plan}
	world, err := observer.Read(ctx)
	if err != nil {
		return nil, err
	}
	s := &state{}
	if s.seen, err = observer.Group(ctx, world, time.Now()); err != nil {
		return nil, err
	}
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

// hookRuns goes by the lock, and by the pod that holds it: a lease outlives a killed hook.
func (g *Group) hookRuns(ctx context.Context) (bool, error) {
	lease, err := g.kube.CoordinationV1().Leases(g.namespace).Get(ctx, group.JournalName(g.Plan.Group), metav1.GetOptions{})
	if err != nil || ptr.Deref(lease.Spec.HolderIdentity, "") == "" {
		return false, unlessMissing(err)
	}
	pod, err := g.kube.CoreV1().Pods(g.namespace).Get(ctx, *lease.Spec.HolderIdentity, metav1.GetOptions{})
	return err == nil && observe.Runs(pod), unlessMissing(err)
}

func unlessMissing(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (g *Group) step(s *state) *StepStatus {
	last := s.journal.Status
	if last.Step == "" {
		return nil
	}
	step := &StepStatus{Name: last.Step, Time: last.Time, Message: last.Message, Progress: last.Progress, Rule: last.Rule, WayOut: g.wayOut(last.Rule)}
	switch {
	case last.Failed:
		step.State = StepFailed
	case last.Ended:
		step.State = StepDone
	case s.running:
		step.State = StepRunning
	default:
		step.State, step.WayOut = StepDied, "sync again, or undo what it left: "+g.command("cleanup")
	}
	return step
}

func (g *Group) wayOut(rule string) string {
	switch {
	case rule == "":
		return ""
	case rule == rollout.RuleHold:
		return "commit a maxUnavailable above 0"
	case rule == rollout.RulePaused:
		return g.command("resume")
	case slices.Contains(g.rules(), rule):
		return "cure the cause or, if going on is the cure: " + g.command("override "+rule)
	}
	return "let the PodDisruptionBudget allow it; no override lifts Kubernetes' own rule"
}

func (g *Group) command(verb string) string {
	return "rackwave " + verb + " " + g.Plan.Group + " -n " + g.namespace
}

func rackStatus(rack rollout.Rack) RackStatus {
	status := RackStatus{Name: rack.Name, Total: max(len(rack.Members), rack.Want)}
	switch {
	case rack.Retired:
		status.Note = "removed from git, and to be drained"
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
		member := MemberStatus{Name: m.Name, State: string(m.Phase), Reason: m.Reason, Outdated: m.Outdated || rack.WillChange && m.UID != ""}
		if member.Reason == "" {
			member.Reason = m.Growing
		}
		if m.Phase == rollout.Ready && !member.Outdated && i < rack.Want {
			status.Current++
		}
		status.Members = append(status.Members, member)
	}
	return status
}
