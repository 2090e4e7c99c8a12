package standin

import (
	"errors"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The stand-ins.
var (
	// Cassandra calls a generation done as soon as it has written the StatefulSets.
	Cassandra = Operator{
		schema.GroupVersionResource{Group: "cassandra.datastax.com", Version: "v1beta1", Resource: "cassandradatacenters"},
		typed((*datacenter).reconcile),
	}
	// Redis writes no status, and copies its resource's labels to the pods, as redis-operator does.
	Redis = Operator{
		schema.GroupVersionResource{Group: "databases.spotahome.com", Version: "v1", Resource: "redisfailovers"},
		typed((*redisFailover).reconcile),
	}
	// OpenSearch restarts all changed pools together, and leaks a pool's settings
	// into the later pools, as the 2.x operator does.
	OpenSearch = Operator{
		schema.GroupVersionResource{Group: "opensearch.opster.io", Version: "v1", Resource: "opensearchclusters"},
		typed((*openSearch).reconcile),
	}
)

type datacenter struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Size    int32             `json:"size"`
		Stopped bool              `json:"stopped"`
		Config  map[string]string `json:"config"`
	} `json:"spec"`
}

func (d *datacenter) reconcile(ns *namespace) (any, error) {
	rack := pool{
		name:     d.Metadata.Name,
		labels:   map[string]string{"cassandra.datastax.com/datacenter": d.Metadata.Name, "cassandra.datastax.com/rack": "default"},
		replicas: d.Spec.Size,
		env:      d.Spec.Config,
	}
	condition := "Ready"
	if d.Spec.Stopped {
		rack.replicas, condition = 0, "Stopped"
	}
	set, err := ns.applyStatefulSet(rack, appsv1.OnDeleteStatefulSetStrategyType)
	if err != nil {
		return nil, err
	}
	return map[string]any{
		"observedGeneration":        d.Metadata.Generation,
		"cassandraOperatorProgress": "Ready",
		"conditions":                []map[string]string{{"type": condition, "status": "True"}},
	}, ns.restartOne(set)
}

type redisFailover struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     map[string]struct {
		Replicas     int32    `json:"replicas"`
		CustomConfig []string `json:"customConfig"`
	} `json:"spec"`
}

func (r *redisFailover) reconcile(ns *namespace) (any, error) {
	component := func(prefix, name string) pool {
		labels := map[string]string{"redisfailovers.databases.spotahome.com/name": r.Metadata.Name, "app.kubernetes.io/component": name}
		maps.Copy(labels, r.Metadata.Labels)
		config := strings.Join(r.Spec[name].CustomConfig, "\n")
		return pool{prefix + r.Metadata.Name, labels, r.Spec[name].Replicas, map[string]string{"CONFIG": config}}
	}
	set, err := ns.applyStatefulSet(component("rfr-", "redis"), appsv1.OnDeleteStatefulSetStrategyType)
	if err != nil {
		return nil, err
	}
	return nil, errors.Join(ns.applyDeployment(component("rfs-", "sentinel")), ns.restartOne(set))
}

type openSearch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		General struct {
			AdditionalConfig map[string]string `json:"additionalConfig"`
		} `json:"general"`
		NodePools []struct {
			Component        string            `json:"component"`
			Replicas         int32             `json:"replicas"`
			AdditionalConfig map[string]string `json:"additionalConfig"`
		} `json:"nodePools"`
	} `json:"spec"`
	Status struct {
		Initialized bool `json:"initialized"`
	} `json:"status"`
}

func (o *openSearch) reconcile(ns *namespace) (any, error) {
	var available, wanted int32
	for _, p := range o.Spec.NodePools {
		settings := p.AdditionalConfig
		if general := o.Spec.General.AdditionalConfig; general != nil {
			maps.Copy(general, settings)
			settings = general
		}
		labels := map[string]string{"opster.io/opensearch-cluster": o.Metadata.Name, "opster.io/opensearch-nodepool": p.Component}
		set, err := ns.applyStatefulSet(pool{o.Metadata.Name + "-" + p.Component, labels, p.Replicas, settings}, appsv1.OnDeleteStatefulSetStrategyType)
		if err == nil {
			err = ns.restartOne(set)
		}
		if err != nil {
			return nil, err
		}
		available, wanted = available+set.Status.ReadyReplicas, wanted+p.Replicas
	}
	initialized := o.Status.Initialized || available == wanted
	colour := []string{"green", "yellow", "red"}[min(max(wanted-available, 0), 2)]
	if !initialized {
		colour = "unknown"
	}
	return map[string]any{"phase": "RUNNING", "initialized": initialized, "health": colour, "availableNodes": available}, nil
}
