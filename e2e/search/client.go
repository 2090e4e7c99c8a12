package search

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Client writes and reads documents through the example's Service, and watches
// the cluster's health, until it is stopped.
type Client struct {
	cluster *Cluster
	index   string
	stop    context.CancelFunc
	running sync.WaitGroup

	// The goroutine that writes owns these, and the one that watches owns seen.
	acknowledged []string
	failures     []error
	seen         Traffic
}

// Traffic is what a Client saw.
type Traffic struct {
	Acknowledged int
	// Lost counts acknowledged documents that the cluster no longer has at the end.
	Lost int
	// Failures holds the operations that failed at each of their attempts.
	Failures []error
	// Colours counts the samples of each health status.
	Colours map[string]int
	// FewestNodes is the smallest cluster in any sample.
	FewestNodes int
}

// StartClient starts a client on an index that exists.
func (c *Cluster) StartClient(index string) *Client {
	ctx, stop := context.WithCancel(c.Env.T.Context())
	client := &Client{cluster: c, index: index, stop: stop, seen: Traffic{Colours: map[string]int{}}}
	client.running.Go(func() { wait.UntilWithContext(ctx, client.writeAndRead, 200*time.Millisecond) })
	client.running.Go(func() { wait.UntilWithContext(ctx, client.watch, 150*time.Millisecond) })
	return client
}

func (c *Client) writeAndRead(ctx context.Context) {
	id := strconv.FormatUint(rand.Uint64(), 36)
	if c.attempt(ctx, "PUT", id, `{"n":1}`) {
		c.acknowledged = append(c.acknowledged, id)
		c.attempt(ctx, "GET", c.acknowledged[rand.IntN(len(c.acknowledged))], "")
	}
}

// attempt tries again as the official clients do, since a node may close under a request.
func (c *Client) attempt(ctx context.Context, method, id, body string) bool {
	var err error
	for range 4 {
		request, cancel := context.WithTimeout(ctx, 15*time.Second)
		err = c.cluster.Clients().Call(request, method, "/"+c.index+"/_doc/"+id, body, nil)
		cancel()
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		if status(err) == http.StatusNotFound {
			break
		}
		time.Sleep(250 * time.Millisecond)
	}
	c.failures = append(c.failures, fmt.Errorf("%s: %w", time.Now().Format(time.TimeOnly), err))
	return false
}

func (c *Client) watch(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var health struct {
		Status string
		Nodes  int `json:"number_of_nodes"`
	}
	if c.cluster.managers().Call(ctx, "GET", "/_cluster/health", "", &health) != nil {
		return
	}
	if len(c.seen.Colours) == 0 || health.Nodes < c.seen.FewestNodes {
		c.seen.FewestNodes = health.Nodes
	}
	c.seen.Colours[health.Status]++
}

// Stop ends the traffic, and looks for every acknowledged document.
func (c *Client) Stop() Traffic {
	t := c.cluster.Env.T
	t.Helper()
	c.stop()
	c.running.Wait()
	require.NotEmpty(t, c.acknowledged, "no write was acknowledged: %.1000v", errors.Join(c.failures...))
	require.NotEmpty(t, c.seen.Colours, "the cluster never gave its health")
	traffic := c.seen
	traffic.Acknowledged, traffic.Failures = len(c.acknowledged), c.failures
	traffic.Lost = c.cluster.Missing(c.index, c.acknowledged)
	t.Logf("%d writes acknowledged, %d lost, %d operations failed; health %v; at least %d nodes",
		traffic.Acknowledged, traffic.Lost, len(traffic.Failures), traffic.Colours, traffic.FewestNodes)
	return traffic
}

// Missing counts the documents that the index does not give back.
func (c *Cluster) Missing(index string, ids []string) int {
	c.Env.T.Helper()
	request, err := json.Marshal(map[string][]string{"ids": ids})
	require.NoError(c.Env.T, err)
	var reply struct{ Docs []struct{ Found bool } }
	c.Do("POST", "/"+index+"/_mget?_source=false", string(request), &reply)
	missing := len(ids)
	for _, document := range reply.Docs {
		if document.Found {
			missing--
		}
	}
	return missing
}

// Fill writes documents of 4 KiB that do not compress, and returns their IDs.
func (c *Cluster) Fill(index string, documents int) (ids []string) {
	c.Env.T.Helper()
	c.Do("PUT", "/"+index+"/_mapping", `{"properties":{"noise":{"type":"binary"}}}`, nil)
	var bulk strings.Builder
	noise, source := make([]byte, 4096), rand.NewChaCha8([32]byte{})
	for i := range documents {
		_, _ = source.Read(noise)
		ids = append(ids, "filled-"+strconv.Itoa(i))
		fmt.Fprintf(&bulk, "{\"index\":{\"_id\":%q}}\n{\"noise\":%q}\n", ids[i], base64.StdEncoding.EncodeToString(noise))
	}
	var reply struct{ Errors bool }
	c.Do("POST", "/"+index+"/_bulk?filter_path=errors", bulk.String(), &reply)
	require.False(c.Env.T, reply.Errors, "some documents were refused")
	c.Do("POST", "/"+index+"/_flush", "", nil)
	return ids
}

func status(err error) int {
	if refused, ok := errors.AsType[*StatusError](err); ok {
		return refused.Status
	}
	return 0
}
