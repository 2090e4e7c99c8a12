package sentinel

import (
	"slices"
	"time"
)

// roster is who belongs to the group, and since when.
//
// A Sentinel flags a server as disconnected only between two attempts to connect,
// and an attempt on the address of a pod that is gone may hang. Such a record looks
// up for all of down-after-milliseconds, just as that of a live outsider does. What
// tells them apart is that the outsider still answers pings after the pod has gone.
type roster struct {
	// names are those of the members, and ids those of the servers that answered.
	names, ids []string
	since      time.Time
}

func (r *roster) update(v *view, now time.Time) {
	var names, ids []string
	for _, m := range v.members {
		names = append(names, m.name)
		if m.redis != nil {
			ids = append(ids, m.redis.RunID)
		}
		if m.sentinel != nil {
			ids = append(ids, m.sentinel.id)
		}
	}
	if !slices.Equal(names, r.names) || !slices.Equal(ids, r.ids) {
		*r = roster{names, ids, now}
	}
}

// markUnheard marks the records that may be of a server that has left. The
// Sentinels gave their answers no earlier than asked.
func (r *roster) markUnheard(v *view, asked time.Time) {
	for _, m := range v.sentinels() {
		for _, records := range [][]entry{m.sentinel.peers, m.sentinel.replicas} {
			for i, e := range records {
				heard := asked.Add(-time.Duration(e.SilentMS) * time.Millisecond)
				records[i].unheard = !slices.Contains(r.ids, e.RunID) && !heard.After(r.since)
			}
		}
	}
}
