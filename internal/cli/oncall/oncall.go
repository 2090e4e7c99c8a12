// Package oncall shows live rollouts and acts on them without a commit, which
// would queue behind the running sync.
package oncall

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/rackwave/rackwave/internal/driver/drivers"
	"github.com/rackwave/rackwave/internal/group"
)

// Client reaches the groups of one namespace, or of all if that is empty.
type Client struct {
	namespace string
	kube      kubernetes.Interface
	dynamic   dynamic.Interface
	// metadata reads when a Secret changed, without its values.
	metadata metadata.Interface
}

// NewClient makes no request.
func NewClient(config *rest.Config, namespace string) (c *Client, err error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	if config.Timeout == 0 {
		config.Timeout = 30 * time.Second
	}
	c = &Client{namespace: namespace}
	if c.kube, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	c.metadata, err = metadata.NewForConfig(config)
	return c, err
}

// Group is a live group.
type Group struct {
	*Client
	Plan   *group.Plan
	object *corev1.ConfigMap
}

// Groups finds the group of a name, or every group if the name is empty.
func (c *Client) Groups(ctx context.Context, name string) ([]*Group, error) {
	groups, err := c.planned(ctx, name)
	switch {
	case err != nil || name == "" || len(groups) > 0:
		return groups, err
	case len(c.unplanned(ctx, name, nil)) > 0:
		return nil, fmt.Errorf("group %s has no plan yet, since its release's first hook has not written one", name)
	}
	return nil, c.unknown(name)
}

func (c *Client) unknown(name string) error {
	return fmt.Errorf("there is no group %q in %s; `rackwave status -A` lists them all", name, c.where())
}

func (c *Client) in(namespace string) *Client {
	own := *c
	own.namespace = namespace
	return &own
}

// planned is Groups, for which finding none is no error.
func (c *Client) planned(ctx context.Context, name string) ([]*Group, error) {
	selector := labels.Set{group.LabelRole: group.RolePlan}
	plans, err := c.kube.CoreV1().ConfigMaps(c.namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	var groups []*Group
	for i := range plans.Items {
		object := &plans.Items[i]
		// A release's share of a plan is not a group of its own.
		if name != "" && object.Labels[group.LabelGroup] != name || object.Annotations[group.AnnotationRelease] != "" {
			continue
		}
		plan, err := drivers.DecodePlan(object.Data[group.PlanKey])
		if err != nil {
			return nil, fmt.Errorf("reading ConfigMap %s: %w", object.Name, err)
		}
		groups = append(groups, &Group{Client: c.in(object.Namespace), Plan: plan, object: object})
	}
	return groups, nil
}

// Group finds the group of a name, or the only one if the name is empty.
func (c *Client) Group(ctx context.Context, name string) (*Group, error) {
	groups, err := c.Groups(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case len(groups) == 1:
		return groups[0], nil
	case len(groups) == 0:
		return nil, fmt.Errorf("there is no group in %s; `rackwave status -A` lists them all", c.where())
	}
	var names []string
	for _, g := range groups {
		names = append(names, g.Plan.Group)
	}
	return nil, fmt.Errorf("name one of the groups in %s: %s", c.where(), strings.Join(names, ", "))
}

func (c *Client) where() string {
	if c.namespace == "" {
		return "any namespace"
	}
	return "namespace " + c.namespace
}
