package redis_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/e2e/lab/kubelet"
)

const sentinelPods = "app.kubernetes.io/name=sentinel"

// preemptSentinel leaves a finished pod behind, and waits until so many are Ready.
func (g *group) preemptSentinel(phase corev1.PodPhase, ready int) {
	readyPods := func() (names []string) {
		for _, pod := range g.Pods(sentinelPods) {
			if kubelet.Ready(&pod) {
				names = append(names, pod.Name)
			}
		}
		return names
	}
	victim := readyPods()[0]
	g.awaitKnown(victim)
	g.Preempt(victim, phase)
	g.AwaitPod(victim, "finished", func(pod *corev1.Pod) bool { return pod.Status.Phase == phase })
	g.Await("the Sentinels", func() error {
		if names := readyPods(); len(names) != ready {
			return fmt.Errorf("ready: %v", names)
		}
		return nil
	})
}

// awaitKnown waits until the other Sentinels count this one. A new one is Ready before it has greeted them.
func (g *group) awaitKnown(pod string) {
	address, sentinels := g.Pod(pod).Status.PodIP, g.sentinels()
	g.Await("the Sentinels to know "+pod, func() error {
		knowing := 0
		for _, sentinel := range sentinels {
			peers := sentinel.Sentinels(g.t.Context(), "mymaster").Val()
			if slices.ContainsFunc(peers, func(peer map[string]string) bool { return peer["ip"] == address }) {
				knowing++
			}
		}
		if knowing < 2 {
			return fmt.Errorf("%d of the other two do", knowing)
		}
		return nil
	})
}

func TestFinishedSentinelPodsBlockNothing(t *testing.T) {
	g := prepare(t, deployment, 0).start()
	client, observer := g.client(), g.Observe()
	g.preemptSentinel(corev1.PodSucceeded, 3)
	g.preemptSentinel(corev1.PodFailed, 3)
	g.changeRedis()
	require.NoError(t, g.app.Push("Change the settings").Err())

	assert.Len(t, g.Pods(sentinelPods), 5)
	assert.Equal(t, []string{"redis-2", "redis-1", "redis-0"}, observer.Report().Order())
	assert.Equal(t, 1, g.failovers())
	assert.Zero(t, client.Stop().Lost)
	g.assertAtRest()
}

// The finished pod makes the count of pods look right, and the quorum still holds.
func TestOneRunningSentinelTooFewBlocks(t *testing.T) {
	g := prepare(t, deployment, 0).start()
	client, observer := g.client(), g.Observe()
	g.SetSlots(2)
	g.preemptSentinel(corev1.PodSucceeded, 2)
	g.giveUpSoon()
	g.changeRedis()
	require.ErrorContains(t, g.app.Push("Change the settings").Err(), "sentinel")
	assert.Empty(t, observer.Report().Order())

	g.SetSlots(3)
	g.bePatient()
	require.NoError(t, g.app.Push("Wait for longer").Err())
	assert.Len(t, observer.Report().Order(), 3)
	assert.Zero(t, client.Stop().Lost)
	g.assertAtRest()
}

func TestControlPlainRollGoesOnWhenNoFailoverIsPossible(t *testing.T) {
	g := prepare(t, deployment, 2).startPlain()
	g.preemptSentinel(corev1.PodSucceeded, 3)
	g.SetSlots(2)
	g.preemptSentinel(corev1.PodFailed, 2)
	g.Await("the departed to outvote the living", func() error {
		for _, sentinel := range g.sentinels() {
			if err := sentinel.CkQuorum(t.Context(), "mymaster").Err(); err != nil {
				assert.ErrorContains(t, err, "NOQUORUM")
				return nil
			}
		}
		return fmt.Errorf("%v", g.watched())
	})
	observer := g.Observe()
	g.changeRedis()
	g.app.Commit("Change the settings")
	observer.AwaitDeletions(1)
	assert.Equal(t, "redis-2", observer.Report().Order()[0], "the primary")
}
