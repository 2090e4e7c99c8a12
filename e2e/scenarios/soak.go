package scenarios

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const soakCommits = 50

// soak makes random commits, good and bad, and waits for only some of them.
func soak(t *testing.T, s *Store) {
	observer := s.Start().Observe()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range soakCommits {
		change := s.changeAtRandom(random, strconv.Itoa(i))
		revision := s.Commit(change)
		if random.IntN(6) == 0 {
			t.Logf("commit %d, %s: succeeded %t", i, change, s.App.Await(revision).Succeeded)
		}
	}
	s.mend()
	s.SetRelease("last")
	require.NoError(t, s.Push("Release the last").Err())
	s.AssertRuns("last")
	report := observer.Report()
	assertWithinBudget(t, report)
	assert.Greater(t, len(report.Deletions), len(InOrder), "only the last commit restarted anything")
}

func (s *Store) changeAtRandom(random *rand.Rand, token string) string {
	name := fmt.Sprintf("store-%c", 'a'+random.IntN(3))
	rack := s.Racks()[name]
	switch random.IntN(12) {
	case 0:
		rack.Image = BadImage
		return "Break the image of " + name
	case 1:
		rack.Env["TOYDB_CRASH"] = token
		return "Crash " + name
	case 2:
		rack.Replicas = min(cmp.Or(rack.Replicas, 2)+1, 3)
		return "Grow " + name
	case 3:
		s.SetConfig(token)
		return "Change the file"
	case 4:
		s.Group.Restart.Racks = map[string]string{name: token}
		return "Restart " + name
	case 5:
		s.SetBudget(0)
		return "Hold"
	case 6, 7:
		rack.Env["RELEASE"] = token
		return "Release to " + name
	}
	s.mend()
	return "Mend everything"
}

func (s *Store) mend() {
	s.SetImage("")
	s.SetBudget(1)
	for _, rack := range s.Racks() {
		delete(rack.Env, "TOYDB_CRASH")
	}
}
