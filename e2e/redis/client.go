package redis

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"
)

// go-redis would log every failed dial of a restart.
func init() { logging.Disable() }

// Client writes and reads without a break, wherever the Sentinels send it.
type Client struct {
	t      *testing.T
	client *goredis.Client
	stop   func()

	mu      sync.Mutex
	acked   []string
	lastAck time.Time
	report  Report
}

// Report is what a Client went through.
type Report struct {
	Acknowledged int
	// Lost counts the acknowledged writes that the primary lacks at the end.
	Lost int
	// LongestGap is the longest time between two acknowledged writes.
	LongestGap time.Duration
	// Refused counts the writes that min-replicas-to-write turned down.
	Refused int
}

const key = "writes"

// StartClient returns once the first write has been acknowledged.
func StartClient(t *testing.T, options goredis.FailoverOptions) *Client {
	t.Helper()
	// A client that outwaits a pause is the one that a careless failover harms.
	options.ReadTimeout, options.DialTimeout, options.MaxRetries = 10*time.Second, time.Second, -1
	c := &Client{t: t, client: goredis.NewFailoverClient(&options)}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.run(ctx) })
	c.stop = func() { cancel(); running.Wait() }
	t.Cleanup(func() { c.stop(); c.client.Close() })
	c.awaitWrite()
	return c
}

func (c *Client) run(ctx context.Context) {
	pace := time.NewTicker(10 * time.Millisecond)
	defer pace.Stop()
	for n := 0; ctx.Err() == nil; n++ {
		<-pace.C
		value := strconv.Itoa(n)
		c.record(value, c.client.SAdd(ctx, key, value).Err())
		c.client.SIsMember(ctx, key, value)
	}
}

func (c *Client) record(value string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if goredis.HasErrorPrefix(err, "NOREPLICAS") {
		c.report.Refused++
	}
	if err != nil {
		return
	}
	if len(c.acked) > 0 {
		c.report.LongestGap = max(c.report.LongestGap, time.Since(c.lastAck))
	}
	c.acked, c.lastAck = append(c.acked, value), time.Now()
}

func (c *Client) awaitWrite() {
	c.t.Helper()
	since := time.Now()
	require.Eventually(c.t, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.lastAck.After(since)
	}, 45*time.Second, 20*time.Millisecond, "the primary takes no writes")
}

// Stop waits for one more write, and then checks them all against the primary.
func (c *Client) Stop() Report {
	c.t.Helper()
	c.awaitWrite()
	c.stop()
	stored, err := c.client.SMembersMap(c.t.Context(), key).Result()
	require.NoError(c.t, err)
	c.report.Acknowledged = len(c.acked)
	for _, value := range c.acked {
		if _, found := stored[value]; !found {
			c.report.Lost++
		}
	}
	c.t.Logf("client: %+v", c.report)
	return c.report
}
