// Package operator follows the clusters that an operator runs. It reads the
// workloads beneath their resources, and never deletes a pod.
package operator

import (
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
)

// Clients reach the namespace of one group.
type Clients struct {
	Kube      kubernetes.Interface
	Dynamic   dynamic.Interface
	Namespace string
}

// State is how far an operator has got with one rack.
type State struct {
	// Applied is set once the live resource has the plan's hash.
	Applied  bool
	Finished bool
	// Reason says what is awaited. It changes only when something moves.
	Reason string
}
