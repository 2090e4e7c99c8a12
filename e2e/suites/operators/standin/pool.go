package standin

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	apps "k8s.io/client-go/applyconfigurations/apps/v1"
	core "k8s.io/client-go/applyconfigurations/core/v1"
	meta "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/rackwave/rackwave/e2e/lab/kubelet"
)

var applyOptions = metav1.ApplyOptions{FieldManager: fieldManager, Force: true}

// pool is one workload of toydb pods.
type pool struct {
	name     string
	labels   map[string]string
	replicas int32
	env      map[string]string
}

func (p pool) template() *core.PodTemplateSpecApplyConfiguration {
	probe := core.Probe().WithPeriodSeconds(1).WithHTTPGet(core.HTTPGetAction().WithPort(intstr.FromInt32(8080)))
	main := core.Container().WithName("db").WithImage("toydb").WithReadinessProbe(probe).
		WithEnv(core.EnvVar().WithName("TOYDB_START").WithValue("4s"))
	for _, name := range slices.Sorted(maps.Keys(p.env)) {
		main.WithEnv(core.EnvVar().WithName(name).WithValue(p.env[name]))
	}
	return core.PodTemplateSpec().WithLabels(p.labels).WithSpec(core.PodSpec().WithContainers(main))
}

func (ns *namespace) applyStatefulSet(p pool, strategy appsv1.StatefulSetUpdateStrategyType) (*appsv1.StatefulSet, error) {
	spec := apps.StatefulSetSpec().WithReplicas(p.replicas).WithTemplate(p.template()).
		WithSelector(meta.LabelSelector().WithMatchLabels(p.labels)).
		WithPodManagementPolicy(appsv1.ParallelPodManagement).
		WithUpdateStrategy(apps.StatefulSetUpdateStrategy().WithType(strategy))
	set := apps.StatefulSet(p.name, ns.Namespace).WithLabels(p.labels).WithOwnerReferences(ns.owner).WithSpec(spec)
	return ns.Client.AppsV1().StatefulSets(ns.Namespace).Apply(ns.ctx, set, applyOptions)
}

func (ns *namespace) applyDeployment(p pool) error {
	spec := apps.DeploymentSpec().WithReplicas(p.replicas).WithTemplate(p.template()).
		WithSelector(meta.LabelSelector().WithMatchLabels(p.labels))
	deployment := apps.Deployment(p.name, ns.Namespace).WithLabels(p.labels).WithOwnerReferences(ns.owner).WithSpec(spec)
	_, err := ns.Client.AppsV1().Deployments(ns.Namespace).Apply(ns.ctx, deployment, applyOptions)
	return err
}

// restartOne deletes an outdated pod of an OnDelete set: one that is down
// already, or any if the set is whole. It heeds no other set.
func (ns *namespace) restartOne(set *appsv1.StatefulSet) error {
	client := ns.Client.CoreV1().Pods(ns.Namespace)
	pods, err := client.List(ns.ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(set.Spec.Selector.MatchLabels)})
	if err != nil || set.Status.ObservedGeneration != set.Generation {
		return err
	}
	whole := len(pods.Items) == int(*set.Spec.Replicas)
	for _, pod := range pods.Items {
		whole = whole && kubelet.Ready(&pod)
	}
	for _, pod := range pods.Items {
		outdated := pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision
		if outdated && pod.DeletionTimestamp == nil && (whole || !kubelet.Ready(&pod)) {
			return client.Delete(ns.ctx, pod.Name, metav1.DeleteOptions{})
		}
	}
	return nil
}
