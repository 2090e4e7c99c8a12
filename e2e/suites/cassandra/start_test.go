package cassandra_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// join is the part of a node's own log from its first line to its joining the ring.
type join struct{ member, began, ended string }

var (
	firstLine  = regexp.MustCompile(`(?m)^(\d{4}-\S+ \S+) `)
	joinedLine = regexp.MustCompile(`(?m)^(\S+ \S+) INFO StorageService JOINING: Finish joining ring`)
)

// joins lists one for every start of Cassandra, earliest first.
func (r *ring) joins() (joins []join) {
	for _, log := range r.Logs() {
		began := firstLine.FindStringSubmatch(log.Text)
		if began == nil || strings.Contains(log.Pod, "rackwave") {
			continue
		}
		j := join{member: log.Pod, began: began[1], ended: "never"}
		if ended := joinedLine.FindStringSubmatch(log.Text); ended != nil {
			j.ended = ended[1]
		}
		joins = append(joins, j)
	}
	slices.SortFunc(joins, func(a, b join) int { return strings.Compare(a.began, b.began) })
	return joins
}

func (r *ring) assertJoinedSinglyAndRackByRack() {
	r.T.Helper()
	joins := r.joins()
	require.Len(r.T, joins, 4, "no node had to start twice")
	for i := 1; i < len(joins); i++ {
		assert.Less(r.T, joins[i-1].ended, joins[i].began, "%s and %s joined together", joins[i-1].member, joins[i].member)
	}
	assert.Contains(r.T, joins[3].member, "ring-a", "the second member of rack a comes last")
}

func TestCoreAFirstStartAndARollFailNoQuorumOperation(t *testing.T) {
	r := newRing(t)
	r.push("Start")
	r.assertJoinedSinglyAndRackByRack()
	hostIDs := r.awaitRing(4, 0)

	traffic, observer := r.startTraffic(), r.Observe()
	r.edit("384M", "400M")
	r.push("Change the heap")
	r.assertUnharmed(traffic)
	assert.Equal(t, []string{"ring-a-1", "ring-a-0", "ring-b-0", "ring-c-0"}, observer.Report().Order())
	assert.Equal(t, 1, observer.Report().MostDown)
	assert.Equal(t, hostIDs, r.awaitRing(4, 0))
}

// With two racks in the ring and a second node for one of them, Cassandra cannot
// allocate tokens for three replicas.
func TestControlAFirstStartInRackOrderCrashes(t *testing.T) {
	r := newRing(t)
	r.fixTheSeed()
	r.edit("ring-b, count: 1", "ring-b, count: 2")
	r.edit("ring-a, count: 2", "ring-a, count: 1")
	r.edit("ring-c, count: 1", "ring-c, count: 0")
	r.app.Commit("Start")
	r.awaitLog("ring-b", "Exception encountered during startup")
	for _, log := range r.Logs() {
		for line := range strings.Lines(log.Text) {
			if strings.Contains(line, "encountered during startup") {
				t.Log(log.Pod, line)
			}
		}
	}
}
