package cassandra

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Traffic writes rows and reads each back, until it is stopped.
type Traffic struct {
	stop func()

	mu    sync.Mutex
	tally Tally
}

// Tally is what has become of the traffic so far.
type Tally struct {
	// Written holds the key of every acknowledged write.
	Written  []int
	Failures []error
}

// Start sends traffic to a table whose only column is "id int".
func (c *Client) Start(table string) *Traffic {
	ctx, cancel := context.WithCancel(c.env.T.Context())
	var running sync.WaitGroup
	t := &Traffic{stop: func() { cancel(); running.Wait() }}
	c.env.T.Cleanup(t.stop)
	running.Go(func() {
		for id, tick := 0, time.Tick(200*time.Millisecond); ctx.Err() == nil; id++ {
			t.round(c, table, id)
			<-tick
		}
	})
	return t
}

func (t *Traffic) round(c *Client, table string, id int) {
	err := c.Exec("INSERT INTO "+table+" (id) VALUES (?)", id)
	written := err == nil
	if written {
		var found []int
		if found, err = c.Ints("SELECT id FROM "+table+" WHERE id = ?", id); err == nil && len(found) == 0 {
			err = fmt.Errorf("row %d was written and cannot be read", id)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if written {
		t.tally.Written = append(t.tally.Written, id)
	}
	if err != nil {
		t.tally.Failures = append(t.tally.Failures, fmt.Errorf("%s %w", time.Now().Format(time.TimeOnly), err))
	}
}

// Tally returns the results so far.
func (t *Traffic) Tally() Tally {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Tally{Written: slices.Clone(t.tally.Written), Failures: slices.Clone(t.tally.Failures)}
}

// Stop ends the traffic and returns its results.
func (t *Traffic) Stop() Tally {
	t.stop()
	return t.Tally()
}
