package operators

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rackwave/rackwave/health"
)

// noticeTime is how long an operator that never says which spec it has seen
// gets to act on a change. Those that Rackwave knows look every 30 seconds.
const noticeTime = 40 * time.Second

// cluster is a snapshot of a resource, its workloads and its pods.
type cluster struct {
	resource  *unstructured.Unstructured
	layout    layout
	workloads []workload
	pods      *Pods
	objects   Objects
}

// look reads the workloads before their pods, so that no pod is older than the workload that explains it.
func (c Clients) look(ctx context.Context, resource *unstructured.Unstructured) (*cluster, error) {
	wanted, err := kinds[resource.GroupVersionKind().GroupKind()].layout(resource)
	if err != nil {
		return nil, err
	}
	if wanted.migrated != nil {
		pods, err := c.Kube.CoreV1().Pods(c.Namespace).List(ctx, wanted.migrated.owned())
		if err != nil {
			return nil, err
		}
		wanted = IndexPods(pods.Items).layoutInUse(c.Namespace, wanted)
	}
	seen, owned := &cluster{resource: resource, layout: wanted}, wanted.owned()

	sets, err := c.Kube.AppsV1().StatefulSets(c.Namespace).List(ctx, owned)
	if err != nil {
		return nil, err
	}
	for _, set := range sets.Items {
		seen.workloads = append(seen.workloads, fromStatefulSet(set))
	}
	deployments, err := c.Kube.AppsV1().Deployments(c.Namespace).List(ctx, owned)
	if err != nil {
		return nil, err
	}
	for _, deployment := range deployments.Items {
		seen.workloads = append(seen.workloads, fromDeployment(deployment))
	}
	pods, err := c.Kube.CoreV1().Pods(c.Namespace).List(ctx, owned)
	if err != nil {
		return nil, err
	}
	seen.pods, seen.objects = IndexPods(pods.Items), Objects{sets.Items, deployments.Items, pods.Items}
	return seen, nil
}

// owned selects the resource's pods and workloads.
func (l layout) owned() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: l.owner.key + "=" + l.owner.value}
}

// unfinished returns the work that the operator has left, or "" if there is none.
func (c *cluster) unfinished(now time.Time) string {
	if troubles := c.troubles(); len(troubles) > 0 {
		return c.layout.describe(troubles)
	}
	// The engine takes one Healthy reading as final, and it may have been stale.
	if verdict, _ := health.ArgoCD(c.resource); verdict.Status != health.Healthy {
		return verdict.Message
	}
	if !c.noticed(now) {
		return fmt.Sprintf("the operator gets %s to notice a change, since it does not say what it has seen", noticeTime)
	}
	return ""
}

func (c *cluster) troubles() []trouble {
	var troubles []trouble
	for _, pool := range c.layout.pools {
		for _, w := range c.workloads {
			if w.Labels[c.layout.poolLabel] != pool.name {
				continue
			}
			if lag := w.lag(pool); lag != "" {
				troubles = append(troubles, trouble{pool.name, lag})
			}
		}
	}
	return append(troubles, c.pods.troubles(c.resource.GetNamespace(), c.layout)...)
}

func (c *cluster) noticed(now time.Time) bool {
	if observed, found, _ := unstructured.NestedInt64(c.resource.Object, "status", "observedGeneration"); found {
		return observed == c.resource.GetGeneration()
	}
	changed := c.resource.GetCreationTimestamp().Time
	for _, entry := range c.resource.GetManagedFields() {
		if entry.Subresource != "status" && entry.Time != nil && entry.Time.After(changed) {
			changed = entry.Time.Time
		}
	}
	return now.Sub(changed) >= noticeTime
}
