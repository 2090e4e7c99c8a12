package policy_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/policy"
)

func TestNothingIsDoneOrRememberedFromASnapshotThatMayBeStale(t *testing.T) {
	for reading, want := range map[policy.Reading]policy.Verb{policy.Cached: policy.Confirm, policy.Overtaken: policy.Wait, policy.Confirmed: policy.Quiesce} {
		o := lookAt(x)
		o.Reading, o.Journal.Founded = reading, false
		assert.Equal(t, want, o.hears(joined("x"), 0))
		assert.Equal(t, reading == policy.Confirmed, o.Journal.Founded)
		assert.Equal(t, reading == policy.Confirmed, o.Journal.Open())
	}
}

func TestAWaitNeedsNoDirectReadUntilItStalls(t *testing.T) {
	o := lookAt(x)
	o.Reading = policy.Cached
	assert.Equal(t, policy.Wait, o.hears(nil, 0))
	assert.Equal(t, policy.Confirm, o.hears(nil, time.Hour))
	o.Reading = policy.Overtaken
	assert.Equal(t, policy.Fail, o.hears(nil, 0))
}

func TestAStallNamesTheLastError(t *testing.T) {
	o := lookAt(x)
	o.run.Report(o.Journal, o.hears(joined("x"), 0), errors.New("the flush timed out"))
	o.Now = o.Now.Add(time.Hour)
	assert.Contains(t, o.run.Next(&o.Snapshot).Reason, "the last error was: the flush timed out")
}

func TestADisruptionBudgetCutsABatchBeforeItIsQuiesced(t *testing.T) {
	c, next, allowed := running(3), watching(withBudget(commit("new", 3), "3"), 0), 0
	c.Evictable = func() int { return allowed }
	assert.Empty(t, fails(t, c, next, "waiting to restart a-2: a disruption budget allows no eviction (rule disruption-budget)").did(policy.Quiesce))
	allowed = 2
	assert.Equal(t, []string{"a-2+a-1", "a-0"}, succeeds(t, c, next).did(policy.Quiesce))
}

func TestPoolsArePassedOnUnlessPausedOrStalled(t *testing.T) {
	var run policy.Run
	pools := &policy.Pools{Now: time.Unix(0, 0), Spec: commit("").Spec, Rack: "logs"}
	assert.Equal(t, policy.PassOn, run.NextPool(pools).Verb)
	pools.Paused = true
	assert.Equal(t, policy.RulePaused, run.NextPool(pools).Rule)
	pools.Paused, pools.Unreadable = false, "the API server is away"
	assert.Equal(t, policy.Wait, run.NextPool(pools).Verb)
	pools.Unreadable, pools.Reason = "", "data is rolling"
	assert.Equal(t, policy.PassOn, run.NextPool(pools).Verb)
	pools.Now = pools.Now.Add(time.Hour)
	assert.Equal(t, "no progress for 15m0s: releasing logs: data is rolling", run.NextPool(pools).Reason)
	pools.Progress = "one pod is missing"
	assert.Equal(t, policy.PassOn, run.NextPool(pools).Verb)
	pools.Now, pools.Reason = pools.Now.Add(time.Hour), "the quota says something else"
	assert.Equal(t, policy.Fail, run.NextPool(pools).Verb, "a cause that changes is no progress")
	pools.Finished = true
	assert.Equal(t, policy.Done, run.NextPool(pools).Verb)
}

func TestWhatTheEndOfAStepMeansForEachRack(t *testing.T) {
	const unchanged = group.Verdict("unchanged")
	podOfB := policy.Action{Verb: policy.Fail, Rack: "b", PodAtFault: true}
	own, b, claimed := policy.Marked{Name: "a", Own: true}, policy.Marked{Name: "b"}, policy.Marked{Name: "c", Claimed: true, Has: group.Working}
	for name, c := range map[string]struct {
		step string
		end  policy.Action
		rack policy.Marked
		want group.Verdict
	}{
		"a refusal":                      {group.StepPrepare, policy.Action{Verb: policy.Fail}, b, group.Refused},
		"the rack of a broken pod":       {group.StepRack, podOfB, b, group.Failed},
		"the rack whose step it stopped": {group.StepRack, podOfB, own, group.Failed},
		"a rack that was to come":        {group.StepRack, podOfB, claimed, ""},
		"a cause that no count shows":    {group.StepRack, policy.Action{Verb: policy.Fail, Rack: "b"}, b, group.Halted},
		"settle fails for no rack":       {group.StepSettle, policy.Action{Verb: policy.Fail}, b, group.Halted},
		"a hand-over":                    {group.StepRack, policy.Action{Verb: policy.HandOver}, own, group.HandedOver},
		"success":                        {group.StepRack, policy.Action{Verb: policy.Done}, own, group.Done},
		"another rack's success":         {group.StepRack, policy.Action{Verb: policy.Done}, claimed, unchanged},
		"an earlier attempt's blame":     {group.StepRack, policy.Action{Verb: policy.Done}, policy.Marked{Name: "b", Has: group.Halted}, ""},
		"a cleanup":                      {group.StepCleanup, policy.Action{Verb: policy.Done}, claimed, ""},
	} {
		verdict, changes := policy.Verdict(c.step, &c.end, c.rack)
		if !changes {
			verdict = unchanged
		}
		assert.Equal(t, c.want, verdict, name)
	}
}
