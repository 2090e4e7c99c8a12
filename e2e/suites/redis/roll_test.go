package redis_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rackwave/rackwave/e2e/lab/kubelet"
)

// roll restarts every server and every Sentinel under a client.
func (g *group) roll() {
	primary, before := g.primary(), g.UIDs()
	client, observer := g.client(), g.Observe()
	g.changeRedis()
	g.changeSentinels()
	require.NoError(g.t, g.app.Push("Change the settings").Err())

	report := observer.Report()
	require.Len(g.t, report.Order(), len(before), "each member restarts once")
	assert.Equal(g.t, primary, report.Order()[len(before)-1], "the primary goes last")
	assert.Equal(g.t, 1, report.MostDown)
	assert.Equal(g.t, 1, g.failovers())
	assert.Zero(g.t, client.Stop().Lost)
	g.assertAtRest()
}

// The highest ordinal is the one that Kubernetes would restart first.
func TestCoreRollFailsOverOnceAndLosesNoWrite(t *testing.T) {
	prepare(t, statefulSet, 2).start().roll()
}

func TestRollWhereverThePrimaryAndTheSentinelsAre(t *testing.T) {
	t.Parallel()
	for shape, primary := range map[string]int{statefulSet: 0, deployment: 1, sidecars: 2} {
		t.Run(fmt.Sprint(shape, primary), func(t *testing.T) { prepare(t, shape, primary).start().roll() })
	}
}

func TestRollOfValkeyWithItsRackFirst(t *testing.T) {
	g := prepare(t, statefulSet, 1)
	for _, file := range []string{"example/redis.yaml", "example/sentinel.yaml"} {
		g.Repo.Replace(file, "image: redis:", "image: valkey/valkey:")
	}
	g.Repo.Replace("example/rackwave.yaml", "[sentinel, redis]", "[redis, sentinel]")
	g.start().roll()
	assert.Contains(t, g.redis("redis-0").Info(t.Context(), "server").Val(), "valkey_version")
}

// The control has the preStop hook with which charts move the primary's role.
func TestControlPlainRollFailsOverAgainAndLosesWrites(t *testing.T) {
	g := prepare(t, statefulSet, 2)
	g.Repo.Replace("example/redis.yaml", "          ports:\n", g.Repo.Read("failover-on-stop.yaml")+"          ports:\n")
	g.Repo.Replace("example/redis.yaml", "      containers:\n", "      terminationGracePeriodSeconds: 120\n      containers:\n")
	client := g.startPlain().client()
	observer := g.Observe()
	g.changeRedis()
	require.NoError(t, g.app.Push("Change the settings").Err())
	observer.AwaitDeletions(3)
	g.AwaitRolled()
	assert.NotZero(t, client.Stop().Lost)
	assert.Greater(t, g.failovers(), 1)
}

func TestBadCommitStopsAtAReplicaAndItsFixLands(t *testing.T) {
	g := prepare(t, statefulSet, 2).start()
	client, observer := g.client(), g.Observe()
	g.giveUpSoon()
	g.Repo.Replace("example/redis.yaml", "image: redis:8.2.2", "image: redis:"+kubelet.MissingTag)
	require.ErrorContains(t, g.app.Push("Break the image").Err(), "redis-1")
	assert.Equal(t, []string{"redis-1"}, observer.Report().Order())
	assert.Zero(t, g.failovers())

	g.bePatient()
	g.Repo.Replace("example/redis.yaml", kubelet.MissingTag, "8.2.3")
	require.NoError(t, g.app.Push("Fix the image").Err())
	assert.Equal(t, []string{"redis-1", "redis-1", "redis-0", "redis-2"}, observer.Report().Order())
	assert.Equal(t, 1, g.failovers())
	assert.Zero(t, client.Stop().Lost)
}

func TestTwoPrimariesStopTheRollout(t *testing.T) {
	g := prepare(t, statefulSet, 0).start()
	// The Sentinels would demote a second primary if they could reach it.
	split := g.redis("redis-2")
	for _, sentinel := range g.sentinels() {
		require.NoError(t, sentinel.Set(t.Context(), "mymaster", "auth-pass", "wrong").Err())
	}
	require.NoError(t, split.Do(t.Context(), "REPLICAOF", "NO", "ONE").Err())
	observer := g.Observe()
	g.giveUpSoon()
	g.changeRedis()
	require.ErrorContains(t, g.app.Push("Change the settings").Err(), "more than one primary: redis-0 and redis-2")
	assert.Empty(t, observer.Report().Order())
}
