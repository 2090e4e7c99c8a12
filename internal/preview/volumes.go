package preview

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/internal/reshape"
	"github.com/rackwave/rackwave/internal/rollout/model"
)

// reshape gives what prepare does to claims and immutable fields, and records what it refuses.
func (f *forecast) reshape() ([]Action, error) {
	var actions []Action
	for _, r := range f.racks {
		if r.oldSet == nil || r.newSet == nil {
			continue
		}
		claims, owners, err := f.claims(r)
		if err != nil {
			return nil, err
		}
		change := reshape.Compare(r.oldSet, r.want, claims)
		f.result.Refusals = append(f.result.Refusals, change.Refusals...)
		for _, growth := range change.Grow {
			if f.canGrow(claims[growth.Claim], &growth) {
				r.growing = append(r.growing, owners[growth.Claim])
				actions = append(actions, Action{Verb: Grow, Rack: r.name, Claim: growth.Claim, From: growth.From.String(), To: growth.To.String()})
			}
		}
		if change.Recreate != nil {
			actions = append(actions, Action{Verb: Recreate, Rack: r.name, Fields: change.Recreate})
		}
	}
	return actions, nil
}

// claims gives a rack's claims, and each one's member, by name. For a rack from
// git they are what its templates would have made.
func (f *forecast) claims(r *rack) (map[string]*corev1.PersistentVolumeClaim, map[string]string, error) {
	claims, owners := map[string]*corev1.PersistentVolumeClaim{}, map[string]string{}
	for i := range max(r.from.Replicas, r.to.Replicas) {
		member := reshape.MemberName(r.oldSet, i)
		for _, template := range r.oldSet.Spec.VolumeClaimTemplates {
			name := reshape.ClaimName(template.Name, member)
			claim, err := typed[corev1.PersistentVolumeClaim](f.old.find("PersistentVolumeClaim", name))
			if err != nil {
				return nil, nil, err
			}
			if f.Cluster == nil && i < r.from.Replicas {
				claim = &template
				claim.Name, claim.Status.Phase = name, corev1.ClaimBound
			}
			claims[name], owners[name] = claim, member
		}
	}
	return claims, owners, nil
}

// canGrow foresees the API server's answer, if either side shows the claim's class.
func (f *forecast) canGrow(claim *corev1.PersistentVolumeClaim, growth *reshape.Growth) bool {
	name := claim.Spec.StorageClassName
	if name == nil {
		return true
	}
	class := f.before[f.Namespace].find("StorageClass", *name)
	if class == nil {
		class = f.after[f.Namespace].find("StorageClass", *name)
	}
	if class == nil || class.Object["allowVolumeExpansion"] == true {
		return true
	}
	reason := fmt.Sprintf("claim %s cannot grow to %s, since storage class %s does not allow expansion: allow it first, or move the data to a new rack", claim.Name, &growth.To, *name)
	if growth.Asked {
		f.result.Refusals = append(f.result.Refusals, reason)
	} else {
		f.warn("claim-behind", "PersistentVolumeClaim/"+claim.Name, "%s", reason)
	}
	return false
}

// restartsIfNeeded names the members with growing volumes that nothing else restarts.
func (f *forecast) restartsIfNeeded(r *rack, events []model.Event) []Action {
	members := slices.Compact(slices.Sorted(slices.Values(r.growing)))
	for _, event := range events {
		for _, action := range f.actions(&event.Action) {
			members = slices.DeleteFunc(members, func(member string) bool { return action.Verb == Restart && slices.Contains(action.Members, member) })
		}
		if len(members) == 0 {
			return nil
		}
	}
	return []Action{{Verb: RestartIfNeeded, Rack: r.name, Members: members}}
}
