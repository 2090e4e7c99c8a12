package driver_test

import (
	"context"
	"os"
	"slices"
	"testing"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/redis"
)

func TestFailoverLosesNoWrite(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]setup{
		"Redis":               {},
		"Valkey":              {valkey: true},
		"sidecars":            {sidecars: true},
		"min-replicas of one": {redis: []string{"min-replicas-to-write 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			start(t, s).hook().failOver()
		})
	}
}

func TestControlSentinelsOwnFailoverLosesWrites(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	h.awaitRest()
	client := h.client()
	h.must("sentinel-0", sentinelPort, "SENTINEL", "FAILOVER", "mymaster")
	h.awaitObjection("one-primary", "redis-0")
	h.awaitRest()
	assert.NotZero(t, client.Stop().Lost)
}

func TestOldPrimaryWaitsUntilEverySentinelKnowsItAsAReplica(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	h.awaitRestart("redis-0")
	before := h.observe()
	assert.Greater(t, before.Standing("redis-0").Rank, before.Standing("redis-1").Rank)
	assert.False(t, before.Standing("redis-0").Drained)
	assert.True(t, before.Standing("redis-1").Drained)

	require.NoError(t, h.Drain(t.Context(), "redis-0"))
	assert.NotEmpty(t, h.observe().MayRestart([]string{"redis-0"}))
	h.awaitRestart("redis-0")
	assert.Equal(t, "up", h.info(h.pod("redis-0"), "master_link_status"))
	assert.Equal(t, h.primary().announced, h.watched("ip"))
	assert.True(t, h.observe().Standing("redis-0").Drained)
}

func TestFailoverPrefersACurrentReplica(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	// Left alone, Sentinel would choose redis-1.
	h.must("redis-2", redisPort, "CONFIG", "SET", "replica-priority", "200")
	h.pod("redis-0").outdated, h.pod("redis-1").outdated = true, true
	h.failOver()
	assert.Equal(t, "redis-2", h.primary().name)
	assert.Equal(t, []any{"replica-priority", "200"}, h.do(h.primary(), redisPort, "CONFIG", "GET", "replica-priority").Val())
}

var withoutConfig = setup{
	redis:    []string{"rename-command CONFIG hidden"},
	sentinel: []string{"sentinel rename-command mymaster CONFIG hidden"},
}

func TestFailoverNeedsNoConfigCommand(t *testing.T) {
	t.Parallel()
	h := start(t, withoutConfig).hook()
	h.pod("redis-1").outdated = true
	h.failOver()
}

func TestFailoverOfAWritableReplicaLosesNoWaitingWrite(t *testing.T) {
	t.Parallel()
	start(t, setup{redis: []string{"replica-read-only no"}}).hook().failOver()
}

func TestFailoverIsGivenUpWhenAReplicaStopsKeepingUp(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	client := h.client()
	h.awaitRestart("redis-0")
	// A paused replica keeps its link, and applies nothing.
	h.wire.killAt("PAUSE", true, func() {
		assert.NoError(t, h.do(h.pod("redis-1"), redisPort, "CLIENT", "PAUSE", "60000", "WRITE").Err())
		assert.NoError(t, h.do(h.pod("redis-0"), redisPort, "SET", "last", "write").Err())
	})
	require.ErrorContains(t, h.Quiesce(t.Context(), []string{"redis-0"}), "replica redis-1 did not catch up")
	h.assertNothingLeft()

	h.must("redis-1", redisPort, "CLIENT", "UNPAUSE")
	h.awaitRestart("redis-0")
	require.Error(t, h.Quiesce(t.Context(), []string{"redis-0"}), "the clients get a rest before the next pause")
	assert.Equal(t, "redis-0", h.primary().name)
	assert.Zero(t, client.Stop().Lost)
}

func TestKilledHookIsFinishedOrUndone(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]struct {
		words              string
		delivered, outdate bool
		failovers          string
	}{
		"after steering":      {words: "SET", delivered: true, outdate: true, failovers: "0"},
		"before the pause":    {words: "PAUSE", failovers: "0"},
		"after the pause":     {words: "PAUSE", delivered: true, failovers: "0"},
		"before the fence":    {words: "PAUSE REPLICAOF", failovers: "0"},
		"after the fence":     {words: "PAUSE REPLICAOF", delivered: true, failovers: "1"},
		"before the failover": {words: "FAILOVER", failovers: "1"},
		"after the failover":  {words: "FAILOVER", delivered: true, outdate: true, failovers: "1"},
		"before the demotion": {words: "FAILOVER REPLICAOF", failovers: "1"},
		"after the demotion":  {words: "FAILOVER REPLICAOF", delivered: true, failovers: "1"},
		"after the unpause":   {words: "FAILOVER UNPAUSE", delivered: true, failovers: "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := start(t, setup{}).hook()
			h.pod("redis-1").outdated = step.outdate
			client := h.client()
			h.dieAt(step.words, step.delivered)
			h.repair(client)
			assert.Equal(t, step.failovers, h.watched("config-epoch"))
		})
	}
}

func TestNoteOutlastsALostConnection(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	h.pod("redis-1").outdated = true
	client := h.client()
	h.dieAt("FAILOVER", true)

	h.restart()
	h.wire.cutNext(h.pod("redis-2"))
	h.observe()
	require.ErrorContains(t, h.Restore(t.Context()), "cannot undo redis-priority.v1 on redis-2")
	assert.Contains(t, h.journal, "redis-priority.v1")

	h.wire.cutNext(h.pod("redis-2"))
	h.repair(client)
	assert.Equal(t, "redis-2", h.primary().name)
}

func TestResumedDrainFinishesTheFailover(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	client := h.client()
	h.dieAt("FAILOVER REPLICAOF", false)
	h.restart()
	assert.False(t, h.observe().Standing("redis-0").Drained)
	h.act(func(ctx context.Context) error { return h.Drain(ctx, "redis-0") })
	h.assertNothingLeft()
	h.awaitRest()
	assert.Zero(t, client.Stop().Lost)
	assert.Equal(t, "1", h.watched("config-epoch"))
}

func TestSentinelsMayFailOverWhileNoHookRuns(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	client := h.client()
	h.dieAt("FAILOVER", false)
	// Three candidates may split the vote, and then wait six minutes for the next.
	// A Sentinel whose quorum is out of reach votes, but does not stand.
	setQuorum := func(quorum int) {
		for _, name := range []string{"sentinel-0", "sentinel-1"} {
			h.must(name, sentinelPort, "SENTINEL", "SET", "mymaster", "quorum", quorum)
		}
	}
	setQuorum(4)
	h.eventually(func(t *assert.CollectT) { assert.NotEqual(t, h.pod("redis-0").announced, h.watched("ip")) })
	setQuorum(2)
	h.repair(client)
	assert.NotEqual(t, "redis-0", h.primary().name)
}

// The control lifts the fence, which leaves the primary as a pause alone would.
func TestLapsedPauseLosesNoWrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setup
		control bool
	}{
		"Redis":          {},
		"Valkey":         {setup: setup{valkey: true}},
		"without CONFIG": {setup: withoutConfig},
		"control":        {control: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := start(t, c.setup).hook()
			h.dieAt("FAILOVER REPLICAOF", false)
			if c.control {
				h.must("redis-0", redisPort, "REPLICAOF", "NO", "ONE")
			}
			h.must("redis-0", redisPort, "CLIENT", "UNPAUSE")
			acknowledged := h.do(h.pod("redis-0"), redisPort, "SET", "late", "write").Err() == nil
			assert.Equal(t, c.control, acknowledged)
			if c.control {
				h.repairAlone() // Without the fence, a client's writes could be lost as well.
			} else {
				h.repair(h.client())
			}
			assert.ErrorIs(t, h.do(h.primary(), redisPort, "GET", "late").Err(), goredis.Nil)
		})
	}
}

func TestSentinelsRepairAFencedPrimaryIfNoHookEverRuns(t *testing.T) {
	t.Parallel()
	h := start(t, setup{redis: []string{"min-replicas-max-lag 7"}, sentinel: []string{"sentinel failover-timeout mymaster 10000"}}).hook()
	client := h.client()
	h.dieAt("FAILOVER", false)
	old := h.pod("redis-0")
	h.must("redis-0", redisPort, "CLIENT", "UNPAUSE")
	h.eventually(func(t *assert.CollectT) { assert.NotEqual(t, old.announced, h.watched("ip")) })
	h.eventually(func(t *assert.CollectT) { assert.Equal(t, "up", h.info(old, "master_link_status")) })
	assert.Zero(t, client.Stop().Lost)

	saved, err := os.ReadFile(h.info(old, "config_file"))
	require.NoError(t, err)
	assert.Contains(t, string(saved), "replicaof "+h.primary().announced, "Sentinel has saved the settings")
	assert.NotContains(t, string(saved), "127.0.0.1 0")
	assert.NotContains(t, string(saved), "min-replicas-to-write")
	assert.Contains(t, string(saved), "min-replicas-max-lag 7")
}

func TestPauseWithoutAFenceLapsesBeforeTheSentinelsAct(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	client := h.client()
	h.dieAt("PAUSE REPLICAOF", false)
	h.eventually(func(t *assert.CollectT) { assert.False(t, h.paused()) })
	h.awaitRest()
	assert.Equal(t, "0", h.watched("config-epoch"))
	assert.Zero(t, client.Stop().Lost)
}

func TestFenceIsLiftedIfNoReplicaCanTakeOver(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	client := h.client()
	h.dieAt("FAILOVER", false)
	for _, name := range []string{"redis-1", "redis-2"} {
		h.must(name, redisPort, "CONFIG", "SET", "replica-priority", "0")
	}
	h.restart()
	h.act(h.Restore)
	h.awaitRest()
	assert.Equal(t, "redis-0", h.primary().name)
	h.must("redis-0", redisPort, "SET", "again", "write")
	assert.Zero(t, client.Stop().Lost)
}

// The first release paused for a minute, set no fence, and wrote this note.
func TestFailoverOfTheFirstReleaseIsFinished(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	h.awaitRestart("redis-0")
	h.journal["redis-pause.v1"] = `{"member":"redis-0","runID":"` + h.info(h.pod("redis-0"), "run_id") + `"}`
	h.must("redis-0", redisPort, "CLIENT", "PAUSE", "60000", "WRITE")
	h.must("sentinel-0", sentinelPort, "SENTINEL", "FAILOVER", "mymaster")
	h.act(h.Restore)
	h.assertNothingLeft()
	assert.NotEqual(t, "redis-0", h.primary().name)
}

func TestUnannouncedReplicasRoll(t *testing.T) {
	t.Parallel()
	h := start(t, setup{redis: []string{"replica-announced no"}}).hook()
	h.awaitRest()
	assert.Equal(t, "2", h.watched("num-slaves"))
	assert.Empty(t, h.do(h.pod("sentinel-2"), sentinelPort, "SENTINEL", "REPLICAS", "mymaster").Val(), "the control")

	all := h.pods
	h.pods = slices.Delete(slices.Clone(all), 2, 3)
	assert.Contains(t, h.awaitObjection("failover-target", "redis-0"), "could promote the unannounced replica")

	h.pods = all
	h.pod("redis-1").outdated = true
	h.failOver()
	assert.Equal(t, "redis-2", h.primary().name)
}

func TestPauseEndsWithItsProcess(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	h.dieAt("FAILOVER UNPAUSE", false)
	h.replace(h.pod("redis-0"), h.primary())
	h.repair(h.client())
}

func TestShutdownLeavesEveryWriteOnEveryReplica(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	client := h.client()
	h.awaitRest()
	h.spec.Stopped = true
	require.NoError(t, h.Shutdown(t.Context()))
	writes := h.do(h.pod("redis-0"), redisPort, "SCARD", "writes").Val()
	assert.True(t, h.paused())
	for _, name := range []string{"redis-1", "redis-2"} {
		assert.Equal(t, writes, h.do(h.pod(name), redisPort, "SCARD", "writes").Val(), name)
	}
	h.repair(client)
}

func (h *hook) dieAt(words string, delivered bool) {
	h.t.Helper()
	h.awaitRestart("redis-0")
	ctx, kill := context.WithCancel(h.t.Context())
	h.wire.killAt(words, delivered, kill)
	require.Error(h.t, h.Quiesce(ctx, []string{"redis-0"}))
	require.Error(h.t, ctx.Err(), "the hook did not reach %s", words)
	require.NotEmpty(h.t, h.journal)
}

// repair is the start of the next hook, which must lose none of the client's writes.
func (h *hook) repair(client *redis.Client) {
	h.t.Helper()
	h.repairAlone()
	assert.Zero(h.t, client.Stop().Lost)
}

func (h *hook) repairAlone() {
	h.t.Helper()
	h.restart()
	h.act(h.Restore)
	h.assertNothingLeft()
	h.awaitRest()
}

func (h *hook) assertNothingLeft() {
	h.t.Helper()
	assert.Empty(h.t, h.journal)
	assert.False(h.t, h.paused(), "writes are still paused")
	config := "CONFIG"
	if slices.Equal(h.redis, withoutConfig.redis) {
		config = "hidden"
	}
	for _, p := range h.pods[:3] {
		// Sentinel may still be moving this replica, and then disconnects its clients.
		h.eventually(func(t *assert.CollectT) {
			assert.Equal(t, []any{"replica-priority", "100"}, h.do(p, redisPort, config, "GET", "replica-priority").Val())
		})
	}
}

// paused asks with PUBLISH, which a pause holds up and a replica accepts.
func (h *hook) paused() bool {
	return os.IsTimeout(h.do(h.pod("redis-0"), redisPort, "PUBLISH", "probe", "").Err())
}
