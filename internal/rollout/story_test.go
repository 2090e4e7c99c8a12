package rollout_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/rollout"
	"github.com/rackwave/rackwave/internal/rollout/model"
)

// commit asks for racks a, b, c… of the given sizes, all at one revision.
func commit(revision string, sizes ...int) *model.Commit {
	c := &model.Commit{ID: revision, Spec: &group.Spec{}}
	c.Spec.SetDefaults()
	for i, size := range sizes {
		c.ID += string(rune('0' + size))
		c.Racks = append(c.Racks, model.Template{Name: string(rune('a' + i)), Replicas: size, Revision: revision})
	}
	return c
}

func withBudget(c *model.Commit, budget string) *model.Commit {
	c.ID += "/" + budget
	c.Spec.MaxUnavailable = new(intstr.Parse(budget))
	return c
}

// running gives a cluster at revision "old", in which revision "bad" crashes.
func running(sizes ...int) *model.Cluster {
	c := model.Running(commit("old", sizes...).Racks...)
	c.Fate = func(_, revision string) rollout.Phase {
		if revision == "bad" {
			return rollout.Crashing
		}
		return rollout.Ready
	}
	return c
}

// strand makes a member's pods unschedulable from now on, until the result is called.
func strand(c *model.Cluster, member string) (cure func()) {
	fate := c.Fate
	c.Fate = func(m, revision string) rollout.Phase {
		if m == member {
			return rollout.Unscheduled
		}
		return fate(m, revision)
	}
	if pod := c.Pod(member); pod != nil {
		pod.Phase = rollout.Unscheduled
	}
	return func() { c.Fate = fate }
}

type story []model.Event

// did lists the batches of one verb, as "a-1+a-0".
func (s story) did(verb rollout.Verb) []string {
	var batches []string
	for _, event := range s {
		if event.Verb == verb {
			batches = append(batches, strings.Join(event.Members, "+"))
		}
	}
	return batches
}

func (s story) end() rollout.Action { return s[len(s)-1].Action }

func succeeds(t *testing.T, c *model.Cluster, commit *model.Commit) story {
	t.Helper()
	s := story(c.Sync(commit))
	require.Equal(t, rollout.Done, s.end().Verb, s.end().Reason)
	require.False(t, c.Journal.Open())
	return s
}

func fails(t *testing.T, c *model.Cluster, commit *model.Commit, reason string) story {
	t.Helper()
	s := story(c.Sync(commit))
	end := s.end()
	require.Equal(t, rollout.Fail, end.Verb, end.Reason)
	require.Contains(t, end.Message(), reason)
	return s
}

func ready(c *model.Cluster) int {
	n := 0
	for _, rack := range c.Racks {
		for _, pod := range rack.Pods {
			if pod.Phase == rollout.Ready {
				n++
			}
		}
	}
	return n
}

// opinionated is the model's database, with objections of its own.
type opinionated struct {
	rollout.Database
	restart, remove, recovered func(members []string) []rollout.Objection
	progress                   func() string
}

func answer(question func([]string) []rollout.Objection, members []string) []rollout.Objection {
	if question == nil {
		return nil
	}
	return question(members)
}

func (o opinionated) MayRestart(m []string) []rollout.Objection { return answer(o.restart, m) }
func (o opinionated) MayRemove(m []string) []rollout.Objection  { return answer(o.remove, m) }
func (o opinionated) Recovered() []rollout.Objection            { return answer(o.recovered, nil) }

func (o opinionated) Progress() string {
	if o.progress == nil {
		return ""
	}
	return o.progress()
}

func (o opinionated) in(c *model.Cluster) {
	c.Database = func(base rollout.Database) rollout.Database {
		o.Database = base
		return o
	}
}

func objectsTo(member string, objection rollout.Objection) func([]string) []rollout.Objection {
	return func(members []string) []rollout.Objection {
		if member == "" || slices.Contains(members, member) {
			return []rollout.Objection{objection}
		}
		return nil
	}
}

func unreachable(rollout.Database) rollout.Database { return nil }
