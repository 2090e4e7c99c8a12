package cassandra_test

import (
	_ "embed"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/e2e/cassandra"
)

//go:embed testdata/catch.sh
var catchScript string

// catchDrain makes a member's next nodetool drain hang, "before" or "after" it acts.
func (r *ring) catchDrain(member, when string) {
	r.Exec(member, "sh", "-c", `mkdir "$1" && printf %s "$2" >"$1/nodetool" && chmod +x "$1/nodetool" && echo "$3" >/tmp/catch`,
		"sh", cassandra.Shadow, catchScript, when)
}

func (r *ring) awaitCaught(member string) {
	r.Exec(member, "timeout", "600", "sh", "-c", "until [ -e /tmp/caught ]; do sleep 0.2; done")
}

func TestARollWithAJMXPasswordAndKilledHooks(t *testing.T) {
	r := newRing(t)
	r.requireJMXPassword()
	r.edit("ring-a, count: 2", "ring-a, count: 1")
	r.push("Start")
	hostIDs := r.awaitRing(3, 0)
	require.NotZero(t, r.Command("", "kubectl", "-n", r.Namespace, "exec", "ring-a-0", "--", "nodetool", "status").Status)

	traffic := r.startTraffic()
	r.aRollSurvivesAHookKilledAtEachStep()
	r.assertUnharmed(traffic)
	assert.Equal(t, hostIDs, r.awaitRing(3, 0))
	for _, log := range r.Logs() {
		assert.NotContains(t, log.Text, "s3$cr", log.Path)
	}
}

func TestIncidentA(t *testing.T) {
	r := newRing(t)
	r.edit("ring-a, count: 2", "ring-a, count: 1")
	r.push("Start")
	hostIDs, traffic := r.awaitRing(3, 0), r.startTraffic()
	r.Await("some writes", func() error { return atLeast(10, len(traffic.Tally().Written)) })
	written := r.assertUnharmed(traffic)

	r.aStopSurvivesAKilledHook()
	r.everyScheduledMemberResumes()
	r.assertRows("shop", written)

	traffic = r.client.Start("shop.rows")
	r.SetSlots(1)
	assert.Equal(t, hostIDs, r.awaitRing(3, 0), "the last member follows without a sync")
	r.app.AwaitHealth("Healthy")
	r.assertUnharmed(traffic)

	r.withoutRackwaveARollFailsQuorumOperations()
	r.withAFixedSeedNoMemberResumes()
}

func (r *ring) aRollSurvivesAHookKilledAtEachStep() {
	before, observer := r.UIDs(), r.Observe()
	r.catchDrain("ring-a-0", "before")
	r.catchDrain("ring-b-0", "after")
	r.edit("384M", "400M")
	revision := r.app.Commit("Change the heap")

	r.awaitCaught("ring-a-0")
	r.KillHook()
	r.awaitCaught("ring-b-0")
	require.Contains(r.T, r.nodetool("ring-b-0", "netstats"), "Mode: DRAINED")
	r.KillHook()
	r.AwaitPod("ring-c-0", "replaced", func(pod *corev1.Pod) bool { return pod.UID != before["ring-c-0"] })
	r.KillHook()

	require.NoError(r.T, r.app.Await(revision).Err())
	assert.Equal(r.T, []string{"ring-a-0", "ring-b-0", "ring-c-0"}, observer.Report().Order())
	assert.Equal(r.T, 1, observer.Report().MostDown)
}

func (r *ring) aStopSurvivesAKilledHook() {
	r.catchDrain("ring-b-0", "after")
	r.edit("stopped: false", "stopped: true")
	revision := r.app.Commit("Stop")
	r.awaitCaught("ring-b-0")
	r.KillHook()
	require.NoError(r.T, r.app.Await(revision).Err())
	r.awaitNoMembers()
}

// The lab never gives an address out twice, so every member has a new one.
func (r *ring) everyScheduledMemberResumes() {
	r.SetSlots(0)
	r.edit("stopped: true", "stopped: false")
	r.edit("broken: 3m", "broken: 20s")
	r.pushFails("Resume", "ring-a-0")
	r.awaitRing(2, 1)
	assert.Equal(r.T, corev1.PodPending, r.Pod("ring-a-0").Status.Phase)
}

func (r *ring) withoutRackwaveARollFailsQuorumOperations() {
	traffic := r.client.Start("shop.rows")
	r.Await("a first write", func() error { return atLeast(1, len(traffic.Tally().Written)) })
	require.Empty(r.T, traffic.Tally().Failures)
	r.WithoutGuard()
	r.app.Options.Plain = true
	r.edit("384M", "400M")
	r.app.Commit("Change the heap, with Argo CD alone")
	r.Await("an operation to fail", func() error { return atLeast(1, len(traffic.Tally().Failures)) })
	r.T.Logf("without Rackwave: %v", traffic.Stop().Failures[0])
}

func (r *ring) withAFixedSeedNoMemberResumes() {
	r.app.AwaitSync()
	r.AwaitRolled()
	r.SetSlots(0)
	r.fixTheSeed()
	r.app.Commit("Fix the seed")
	r.awaitLog("ring-b-0", "The seed provider lists no seeds")
	r.awaitLog("ring-c-0", "The seed provider lists no seeds")
	assert.Empty(r.T, r.ReadyMembers())
}
