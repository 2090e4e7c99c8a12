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

// overlapping names the members that began before the previous one had joined.
func overlapping(joins []join) (members []string) {
	for i := 1; i < len(joins); i++ {
		if joins[i].began <= joins[i-1].ended {
			members = append(members, joins[i].member)
		}
	}
	return members
}

func TestCoreAFirstStartAndARollFailNoQuorumOperation(t *testing.T) {
	r := newRing(t)
	r.push("Start")
	joins := r.joins()
	require.Len(t, joins, 4, "no node had to start twice")
	assert.Empty(t, overlapping(joins))
	assert.Contains(t, joins[3].member, "ring-a", "the second member of rack a comes last")
	hostIDs := r.awaitRing(4, 0)

	traffic, observer := r.startTraffic(), r.Observe()
	r.edit("384M", "400M")
	r.push("Change the heap")
	r.assertUnharmed(traffic)
	assert.Equal(t, []string{"ring-a-1", "ring-a-0", "ring-b-0", "ring-c-0"}, observer.Report().Order())
	assert.Equal(t, 1, observer.Report().MostDown)
	assert.Equal(t, hostIDs, r.awaitRing(4, 0))
}

func TestWithoutRackwaveNewNodesStartTogether(t *testing.T) {
	r := newRing(t)
	r.fixTheSeed()
	r.edit("ring-a, count: 2", "ring-a, count: 1")
	r.app.Commit("Start")
	r.Await("three starts", func() error { return atLeast(3, len(r.joins())) })
	assert.NotEmpty(t, overlapping(r.joins()))
}
