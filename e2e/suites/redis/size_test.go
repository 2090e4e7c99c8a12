package redis_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScaleDownFailsOverFirst(t *testing.T) {
	g := prepare(t, statefulSet, 3)
	files := []string{"example/redis.yaml", "example/sentinel.yaml"}
	for _, file := range files {
		g.Repo.Replace(file, "replicas: 3", "replicas: 4")
	}
	client := g.start().client()
	for _, file := range files {
		g.Repo.Replace(file, "replicas: 4", "replicas: 3")
	}
	require.NoError(t, g.app.Push("Shrink both racks").Err())
	assert.Len(t, g.Members(), 6)
	assert.Equal(t, 1, g.failovers())
	assert.Zero(t, client.Stop().Lost)
	g.assertAtRest()
}

func TestStopAndResumeKeepEveryWrite(t *testing.T) {
	g := prepare(t, statefulSet, 1).start()
	client := g.client()
	g.Repo.Replace("example/rackwave.yaml", "spec:\n", "spec:\n  stopped: true\n")
	require.NoError(t, g.app.Push("Stop").Err())
	g.AwaitReady(0)
	g.Repo.Replace("example/rackwave.yaml", "  stopped: true\n", "")
	require.NoError(t, g.app.Push("Resume").Err())
	assert.Zero(t, client.Stop().Lost)
	g.assertAtRest()
}

func TestExamplePrimaryThatLosesItsDiskWipesNoReplica(t *testing.T) {
	g := prepare(t, statefulSet, 0).start()
	ctx, primary := t.Context(), g.redis("redis-0").Conn()
	require.NoError(t, primary.Set(ctx, "kept", "yes", 0).Err())
	require.NoError(t, primary.Do(ctx, "WAIT", 2, 0).Err())
	g.Exec("redis-0", "rm", "-r", "/data/appendonlydir")
	g.Kill("redis-0")
	g.awaitRole("redis-0", "slave")
	assert.Equal(t, "yes", g.redis(g.primary()).Get(ctx, "kept").Val())
}
