// Package operators follows the clusters that an operator runs. It reads the
// resources, their workloads and their pods, and never deletes a pod.
package operators

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/rackwave/rackwave/internal/group"
)

// Clients reach the namespace of one group.
type Clients struct {
	Kube      kubernetes.Interface
	Dynamic   dynamic.Interface
	Namespace string
}

// State is how far an operator has got with one rack.
type State struct {
	// Applied is set once the cluster shows the rack's hash.
	Applied  bool
	Finished bool
	// Reason says what is awaited. It changes only when something moves, and
	// leaves naming the rack to the caller.
	Reason string
	// Objects may show why, once the rack is applied.
	Objects
}

// Objects are what an operator has made for one resource.
type Objects struct {
	StatefulSets []appsv1.StatefulSet
	Deployments  []appsv1.Deployment
	Pods         []corev1.Pod
}

// Observe says whether the operator has finished with the rack as the plan has it.
func Observe(ctx context.Context, clients Clients, rack group.Rack) (State, error) {
	resources, err := clients.resources(rack)
	if err != nil {
		return State{}, err
	}
	resource, err := resources.Get(ctx, rack.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && resource.GetAnnotations()[group.AnnotationHash] != rack.Hash {
		return State{Reason: "it has not been applied"}, nil
	}
	if err != nil {
		return State{}, err
	}
	seen, err := clients.look(ctx, resource)
	if err != nil {
		return State{}, err
	}
	if reason := seen.unfinished(time.Now()); reason != "" {
		return State{Applied: true, Reason: reason, Objects: seen.objects}, nil
	}
	return State{Applied: true, Finished: true, Reason: "the operator has finished"}, nil
}

func (c Clients) resources(rack group.Rack) (dynamic.ResourceInterface, error) {
	gvk := schema.FromAPIVersionAndKind(rack.APIVersion, rack.Kind)
	kind, known := kinds[gvk.GroupKind()]
	if !known {
		return nil, fmt.Errorf("%s cannot be a rack: Rackwave does not know the operator of %s", rack.Ref(), gvk.GroupKind())
	}
	return c.Dynamic.Resource(gvk.GroupVersion().WithResource(kind.resource)).Namespace(c.Namespace), nil
}

// Rules returns the permissions that Observe and Release need for a plan's racks.
func Rules(plan *group.Plan) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	allow := func(apiGroup, resource string, names []string, verbs ...string) {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{apiGroup}, Resources: []string{resource}, ResourceNames: names, Verbs: verbs})
	}
	for _, rack := range plan.Racks {
		groupKind := schema.FromAPIVersionAndKind(rack.APIVersion, rack.Kind).GroupKind()
		kind, known := kinds[groupKind]
		switch {
		case Releases(plan, rack):
			allow(groupKind.Group, kind.resource, []string{rack.Name}, "get", "update")
			allow("", "secrets", []string{poolsName(plan, rack)}, "get")
		case known:
			allow(groupKind.Group, kind.resource, []string{rack.Name}, "get")
		}
	}
	if len(rules) > 0 {
		allow("", "pods", nil, "list")
		allow("apps", "statefulsets", nil, "list")
		allow("apps", "deployments", nil, "list")
		allow("apps", "controllerrevisions", nil, "get")
	}
	return rules
}
