package steps

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/manifest"
)

// selectorAt reads a label selector. One that the API would refuse selects nothing.
func selectorAt(o *manifest.Object, path ...string) labels.Selector {
	var written *metav1.LabelSelector
	if o.GetKind() == networkPolicy {
		written = &metav1.LabelSelector{}
	}
	if o.Field(path...) != nil && o.Decode(&written, path...) != nil {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// podLabels gives the labels of a workload's pods, or nil for any other object.
func podLabels(o *manifest.Object) labels.Set {
	switch {
	case o.GetKind() == "Pod":
		return o.Strings("metadata", "labels")
	case o.Field("spec", "jobTemplate") != nil:
		return o.Strings("spec", "jobTemplate", "spec", "template", "metadata", "labels")
	case o.Field("spec", "template", "spec", "containers") != nil:
		return o.Strings("spec", "template", "metadata", "labels")
	}
	return nil
}

// selectedBy reports whether a selector picks any of the rack's pods.
func (r *rack) selectedBy(selector labels.Selector) bool {
	template := podLabels(r.object)
	requirements, _ := selector.Requirements()
	if r.Kind != group.StatefulSet {
		return selector.Matches(template)
	}
	// Only the pods that the selector names can differ from the first.
	ordinals := []string{strconv.Itoa(r.firstOrdinal)}
	for _, requirement := range requirements {
		for _, value := range requirement.ValuesUnsorted() {
			if ordinal, isMember := strings.CutPrefix(value, r.Name+"-"); isMember || requirement.Key() == appsv1.PodIndexLabel {
				ordinals = append(ordinals, ordinal)
			}
		}
	}
	for _, ordinal := range ordinals {
		pod := labels.Set{appsv1.StatefulSetPodNameLabel: r.Name + "-" + ordinal, appsv1.PodIndexLabel: ordinal}
		maps.Copy(pod, template)
		if _, err := strconv.Atoi(ordinal); err == nil && selector.Matches(pod) {
			return true
		}
	}
	return false
}

func (r *rack) podNames() []string {
	names := make([]string, r.size())
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", r.Name, r.firstOrdinal+i)
	}
	return names
}
