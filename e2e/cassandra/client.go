package cassandra

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"sync"
	"time"

	"github.com/gocql/gocql"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/lab/kubelet"
)

// Client sends each statement to the next Ready member. Like a driver, it turns
// to another when that one is gone or going. It repeats nothing that a
// coordinator has refused or timed out on.
type Client struct {
	env *lab.Env

	mu       sync.Mutex
	sessions map[string]*gocql.Session // by pod IP
	turn     int
}

// NewClient returns a client that lasts until the test ends.
func NewClient(env *lab.Env) *Client {
	c := &Client{env: env, sessions: map[string]*gocql.Session{}}
	env.T.Cleanup(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, session := range c.sessions {
			session.Close()
		}
	})
	return c
}

// Exec runs a statement at QUORUM.
func (c *Client) Exec(statement string, values ...any) error {
	return c.do(func(s *gocql.Session) error { return s.Query(statement, values...).Exec() })
}

// Ints runs a query for one column of integers at QUORUM, and sorts the result.
func (c *Client) Ints(statement string, values ...any) (column []int, err error) {
	err = c.do(func(s *gocql.Session) error {
		column = nil
		rows := s.Query(statement, values...).Iter()
		for value := 0; rows.Scan(&value); {
			column = append(column, value)
		}
		return rows.Close()
	})
	slices.Sort(column)
	return column, err
}

func (c *Client) do(request func(*gocql.Session) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	pods, err := c.env.Client.CoreV1().Pods(c.env.Namespace).List(context.Background(), metav1.ListOptions{LabelSelector: "app=ring"})
	if err != nil {
		return err
	}
	c.turn++
	err = errors.New("no member is Ready")
	for i := range pods.Items {
		pod := &pods.Items[(i+c.turn)%len(pods.Items)]
		if !kubelet.Ready(pod) {
			continue
		}
		if err = c.ask(pod.Status.PodIP, request); err == nil {
			return nil
		}
		if err = fmt.Errorf("%s: %w", pod.Name, err); refused(err) {
			break
		}
	}
	return err
}

// refused tells the ring's answer from the loss of one coordinator, which
// replies "overloaded" while it shuts down.
func refused(err error) bool {
	var reply gocql.RequestError
	return errors.As(err, &reply) && reply.Code() != gocql.ErrCodeOverloaded
}

func (c *Client) ask(ip string, request func(*gocql.Session) error) (err error) {
	session := c.sessions[ip]
	if session == nil {
		config := gocql.NewCluster(ip)
		config.HostFilter = gocql.WhiteListHostFilter(ip)
		config.DisableInitialHostLookup, config.ProtoVersion, config.NumConns = true, 4, 1
		config.Consistency, config.Timeout = gocql.Quorum, 30*time.Second
		config.Logger = log.New(io.Discard, "", 0)
		if session, err = config.CreateSession(); err != nil {
			return err
		}
		c.sessions[ip] = session
	}
	if err = request(session); err != nil && !refused(err) {
		go session.Close()
		delete(c.sessions, ip)
	}
	return err
}
