package sentinel

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRecordThatLooksUpCountsOnlyOnceItIsHeardFrom(t *testing.T) {
	type list = []string
	remove := func(name string) func(*view) {
		return func(v *view) { v.members = without(v.members, list{name}) }
	}
	for name, c := range map[string]struct {
		sentinels     int
		event         func(*view)
		restart, want list
	}{
		"a removed replica":   {3, remove("r2"), list{"r1"}, list{"departed-forgotten"}},
		"a removed Sentinel":  {4, remove("s3"), list{"r1"}, list{"departed-forgotten"}},
		"an evicted Sentinel": {3, func(v *view) { *v.named("s2") = member{name: "s2", runsSentinel: true} }, list{"s0"}, list{"sentinel-quorum"}},
	} {
		t.Run(name, func(t *testing.T) {
			var r roster
			v, start := atRest(3, c.sentinels), time.Now()
			// observe looks at a time after the start, when every record was last heard from at another.
			observe := func(at, heard time.Duration) list {
				for _, m := range v.sentinels() {
					for _, records := range [][]entry{m.sentinel.peers, m.sentinel.replicas} {
						for i := range records {
							records[i].SilentMS = (at - heard).Milliseconds()
						}
					}
				}
				r.update(v, start.Add(at))
				r.markUnheard(v, start.Add(at))
				return names(v.MayRestart(c.restart))
			}
			assert.Empty(t, observe(0, -time.Second), "members answer for themselves")

			c.event(v)
			assert.Empty(t, v.MayRestart(c.restart), "the control: the flags alone show nothing")
			assert.Equal(t, c.want, observe(time.Minute, time.Minute))
			assert.Equal(t, c.want, observe(time.Hour, time.Minute))
			assert.Empty(t, v.departed(v.s("s0")), "no reset on a suspicion")
			assert.Empty(t, observe(time.Hour, time.Minute+time.Second), "it lives, outside the group")
		})
	}
}
