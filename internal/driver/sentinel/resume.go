package sentinel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

var errUndecided = errors.New("cannot tell yet whether the Sentinels will promote a replica")

// endPause lifts the journal's pause and fence as soon as that can lose no write.
func (d *database) endPause(ctx context.Context) error {
	paused, _, err := d.noted(ctx, pauseKey)
	if err != nil || paused == nil {
		return err
	}
	var successor *address
	err = retry(ctx, promotionTimeout, func() (err error) {
		now := d.ask(ctx, d.view)
		if successor, err = now.successor(paused.name); err != nil {
			return err
		}
		if paused = now.named(paused.name); successor == nil && paused.redis.fenced() {
			return d.finishFailover(ctx, now, paused)
		}
		return nil
	})
	if err == nil {
		err = d.redisPort.call(paused.address, func(c *redis.Client) error { return resume(ctx, c, paused.redis, successor) })
	}
	if err != nil {
		return fmt.Errorf("letting %s take commands again: %w", paused.name, err)
	}
	d.triedFailover = false
	return d.config.Notes.Set(ctx, pauseKey, "")
}

// finishFailover asks for the failover that a dead hook did not get to, and
// returns nil if there can be none. Going back is the last resort: the Sentinels
// read a server's role only every ten seconds, so after a long fence they could
// still replace a primary that has begun to take writes again.
func (d *database) finishFailover(ctx context.Context, now *view, fenced *member) error {
	leader, candidates := first(now.sentinels()), now.candidates([]string{fenced.name})
	behind := func(m *member) bool { return !m.redis.holdsAllOf(fenced.redis) }
	if d.triedFailover || leader == nil || len(candidates) == 0 || slices.ContainsFunc(candidates, behind) {
		return nil
	}
	// Whatever the answer is, the Sentinels' state will show what came of it.
	return errors.Join(errUndecided, d.askForFailover(ctx, leader))
}

// successor returns the address that a paused member must follow before it takes
// commands again, nil if there is none, or an error while that is undecided.
func (v *view) successor(paused string) (*address, error) {
	m := v.named(paused)
	if m.redis == nil {
		return nil, m.redisErr
	}
	if !m.redis.isPrimary() && !m.redis.fenced() {
		return nil, nil
	}
	if newest := v.newest(); newest != nil {
		if elected := v.serverByID(newest.elected()); elected != nil && elected != m && elected.redis.isPrimary() {
			// A writable replica would acknowledge the writes of clients that a Sentinel still sends to it.
			behind := first(filter(v.sentinels(), func(other *member) bool { return other.sentinel.advertised != newest.advertised }))
			if behind != nil && m.redis.writableReplica() {
				return nil, fmt.Errorf("the Sentinel of %s does not name %s as the primary yet", behind.name, elected.name)
			}
			return &newest.advertised, nil
		}
	}
	undecided := func(other *member) bool {
		if other.sentinel == nil {
			return false
		}
		// A Sentinel that has found no replica to promote keeps o_down until the fence is lifted.
		electing := other.sentinel.master.flagged("o_down") && !m.redis.fenced()
		return electing || other.sentinel.master.flagged("failover_in_progress") || other.sentinel.elected() != m.redis.RunID
	}
	silent := func(other *member) bool { return other.address != "" && other.silence() != "" }
	if len(without(v.primaries(), []string{paused})) > 0 || slices.ContainsFunc(v.members, undecided) || slices.ContainsFunc(v.members, silent) {
		return nil, errUndecided
	}
	return nil, nil
}

// mayResume tries resume's commands to no effect. It would be too late to find
// out after the pause that an ACL or rename-command withholds them.
func mayResume(ctx context.Context, c *redis.Client) error {
	err := c.Do(ctx, "REPLICAOF", "nowhere", "not-a-port").Err()
	if !answered(err) || redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command") {
		return err
	}
	return c.Do(ctx, "CLIENT", "UNPAUSE").Err()
}

// resume sets the server's role before it lifts the pause, so that the writes
// that are waiting are acknowledged only by a server that stays the primary.
func resume(ctx context.Context, c *redis.Client, s *server, successor *address) error {
	var err error
	switch {
	case successor != nil:
		err = c.Do(ctx, "REPLICAOF", successor.host, successor.port).Err()
	case s.fenced():
		err = c.Do(ctx, "REPLICAOF", "NO", "ONE").Err()
	}
	if err != nil {
		return err
	}
	if successor != nil && s.writableReplica() {
		// It would acknowledge the waiting writes, and keep them to itself.
		c.ClientKillByFilter(ctx, "TYPE", "normal")
	}
	if err := c.Do(ctx, "CLIENT", "UNPAUSE").Err(); err != nil || successor == nil {
		return err
	}
	// As when Sentinel demotes: the role is saved if the server has a file that it
	// may write, and the clients are made to ask for the primary again.
	c.ConfigRewrite(ctx)
	c.ClientKillByFilter(ctx, "TYPE", "normal")
	return nil
}
