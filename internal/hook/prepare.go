package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"

	"github.com/rackwave/rackwave/internal/cluster/kube"
	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/policy"
	"github.com/rackwave/rackwave/internal/statefulset"
)

// prepare finds out what each live rack needs before the engine can apply it, and
// lets the policy refuse the commit or order that work.
func (h *hook) prepare(ctx context.Context) (policy.Action, error) {
	if refusal, err := h.checkGuard(ctx); refusal != "" || err != nil {
		return policy.Action{Verb: policy.Fail, Reason: "refused: " + refusal}, err
	}
	if err := retry(ctx, h.compareRacks); err != nil {
		return policy.Action{}, err
	}
	end, err := h.loop(ctx)
	if err != nil || end.Verb != policy.Done {
		return end, err
	}
	for _, name := range h.plan.Names(group.StatefulSet) {
		if set := h.seen.Sets[name]; set != nil && slices.ContainsFunc(set.ManagedFields, isPassing) {
			if err := retry(ctx, func(ctx context.Context) error { return h.disown(ctx, name) }); err != nil {
				return end, fmt.Errorf("preparing %s: %w", name, err)
			}
		}
	}
	return end, nil
}

// compareRacks runs once, since its dry runs cost a request for each claim.
func (h *hook) compareRacks(ctx context.Context) error {
	world, err := h.observer.Read(ctx)
	if err != nil {
		return err
	}
	claims, err := h.observer.Claims(ctx)
	if err != nil {
		return err
	}
	h.changes = map[string]*statefulset.Change{}
	for _, rack := range h.plan.Racks {
		set := world.Sets[rack.Ref()]
		if set == nil || h.plan.OfSibling(rack.Name) {
			continue
		}
		change := statefulset.Compare(set, &rack, &h.plan.Spec, claims)
		if err := h.tryShrinking(ctx, set, ptr.Deref(rack.Replicas, *set.Spec.Replicas), &change); err != nil {
			return err
		}
		if err := h.tryGrowth(ctx, rack.Name, &change); err != nil {
			return err
		}
		if err := h.tryRecreation(ctx, rack.Name, &change); err != nil {
			return err
		}
		h.changes[rack.Name] = &change
	}
	for _, set := range world.Census.Departed() {
		h.changes[set.Name] = &statefulset.Change{}
		if err := h.tryShrinking(ctx, set, 0, h.changes[set.Name]); err != nil {
			return err
		}
	}
	return nil
}

// noteChanges tells the policy what is left of the work that compareRacks found.
func (h *hook) noteChanges(racks []policy.Rack) {
	for i := range racks {
		rack, change := &racks[i], h.changes[racks[i].Name]
		if change == nil {
			continue
		}
		rack.Refusals = append(rack.Refusals, change.Refusals...)
		if len(change.Grow) > 0 {
			rack.Edits.Grow = change.Grow[0].String()
		}
		if len(change.Recreate) > 0 {
			rack.Edits.Recreate = fmt.Sprintf("recreating %s around its pods, for %s", rack.Name, strings.Join(change.Recreate, " and "))
		}
	}
}

// tryShrinking asks the API server, by a dry run, whether a rack may be scaled down.
// The drain or the shutdown comes before the real request, and may not be reversible.
func (h *hook) tryShrinking(ctx context.Context, set *appsv1.StatefulSet, replicas int32, change *statefulset.Change) error {
	if replicas >= *set.Spec.Replicas {
		return nil
	}
	err := h.scale(ctx, set, replicas, []string{metav1.DryRunAll})
	if !rejected(err) {
		return err
	}
	change.Refusals = append(change.Refusals, fmt.Sprintf("%s: the API server would not let it be scaled to %d (%v): revert the commit, or let the hooks' ServiceAccount scale it",
		set.Name, replicas, err))
	return nil
}

// tryGrowth asks the API server, by a dry run, whether the claims can grow. A
// namespaced Role cannot read their storage class.
func (h *hook) tryGrowth(ctx context.Context, rack string, change *statefulset.Change) error {
	var possible []statefulset.Growth
	for _, growth := range change.Grow {
		switch err := h.grow(ctx, growth, []string{metav1.DryRunAll}); {
		case err == nil:
			possible = append(possible, growth)
		case !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err):
			return err
		case growth.Asked:
			change.Refusals = append(change.Refusals, fmt.Sprintf("%s: claim %s cannot grow to %s (%v): put the size back, or let its storage class expand volumes",
				rack, growth.Claim, &growth.To, err))
			return nil
		default:
			// Refusing would block every commit for something that none of them did.
			h.log.Printf("claim %s is smaller than its template, and cannot grow: %v", growth.Claim, err)
		}
	}
	change.Grow = possible
	return nil
}

// growClaims grows all of a rack's claims in one action, so that a large rack is not read again for each.
func (h *hook) growClaims(ctx context.Context, rack string) error {
	change := h.changes[rack]
	for first := true; len(change.Grow) > 0; first, change.Grow = false, change.Grow[1:] {
		next := change.Grow[0]
		if !first {
			h.reporter.say(policy.Action{Verb: policy.Grow, Rack: rack, Reason: next.String()}, "")
		}
		if err := h.grow(ctx, next, nil); err != nil {
			return err
		}
	}
	return nil
}

func (h *hook) grow(ctx context.Context, growth statefulset.Growth, dryRun []string) error {
	patch := fmt.Appendf(nil, `{"spec":{"resources":{"requests":{"storage":%q}}}}`, &growth.To)
	_, err := h.kube.CoreV1().PersistentVolumeClaims(h.Namespace).Patch(ctx, growth.Claim, types.MergePatchType, patch,
		metav1.PatchOptions{FieldManager: kube.FieldManager, DryRun: dryRun})
	return err
}

// adjust sends only what differs, and only to the rack that it has seen.
func (h *hook) adjust(ctx context.Context, live *appsv1.StatefulSet) error {
	adjusted, _ := statefulset.Adjust(live, h.plan)
	unidentified := *live
	unidentified.UID = ""
	before, err := json.Marshal(unidentified)
	if err != nil {
		return err
	}
	after, err := json.Marshal(adjusted)
	if err != nil {
		return err
	}
	// No list changes, so this is a plain merge patch too.
	patch, err := strategicpatch.CreateTwoWayMergePatch(before, after, live)
	if err != nil {
		return err
	}
	_, err = h.kube.AppsV1().StatefulSets(h.Namespace).Patch(ctx, live.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: passingManager})
	return err
}

// passingManager writes to a rack's spec, and gives its fields up afterwards.
// While it owned one, removing that field from git would not remove it.
const passingManager = kube.FieldManager + "-passing"

func isPassing(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == passingManager }

func (h *hook) disown(ctx context.Context, name string) error {
	sets := h.kube.AppsV1().StatefulSets(h.Namespace)
	set, err := sets.Get(ctx, name, metav1.GetOptions{})
	if err != nil || !slices.ContainsFunc(set.ManagedFields, isPassing) {
		return err
	}
	return kube.Patch(ctx, sets, name, kube.Metadata{ResourceVersion: set.ResourceVersion, ManagedFields: slices.DeleteFunc(set.ManagedFields, isPassing)})
}
