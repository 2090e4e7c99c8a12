package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"

	"github.com/rackwave/rackwave/internal/cluster/journal"
	"github.com/rackwave/rackwave/internal/cluster/kube"
	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/statefulset"
)

// stashKey names the format of the stash too.
const stashKey = "statefulset.v1.json"

// anyStatefulSets handles StatefulSets untyped, so that recreating one keeps the
// fields that this build does not know.
func (h *hook) anyStatefulSets() dynamic.ResourceInterface {
	return h.observer.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("statefulsets")).Namespace(h.Namespace)
}

// replacement returns a live StatefulSet with the plan's fixed fields.
func (h *hook) replacement(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	set, err := h.anyStatefulSets().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(h.plan.Racks, func(r group.Rack) bool { return r.Ref() == name })
	return set, setFixed(set, h.plan.Racks[i].Fixed)
}

// tryRecreation has the API server and its webhooks look at the new StatefulSet
// while the old one still stands. The only objection allowed is that the name is
// taken, which is the last thing that the server checks.
func (h *hook) tryRecreation(ctx context.Context, name string, change *statefulset.Change) error {
	if len(change.Recreate) == 0 || len(change.Refusals) > 0 {
		return nil
	}
	set, err := h.replacement(ctx, name)
	if err != nil {
		return err
	}
	_, err = h.anyStatefulSets().Create(ctx, asNew(set), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if rejected(err) {
		change.Refusals = append(change.Refusals, fmt.Sprintf("%s: it must be recreated for %s, and the API server would not accept its replacement (%v): sync the commit's other changes first, and this one afterwards",
			name, strings.Join(change.Recreate, " and "), err))
	} else if !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// recreate replaces a StatefulSet with one that has the plan's fixed fields, and
// leaves its pods running. The new one is stashed first, so that whichever hook
// runs next can finish. The stash is a Secret, since a pod template can hold passwords.
func (h *hook) recreate(ctx context.Context, name string) error {
	// An attempt that the API server cut short may have left the rack deleted.
	if err := h.finishRecreation(ctx); err != nil {
		return err
	}
	set, err := h.replacement(ctx, name)
	if err != nil {
		return err
	}
	text, err := json.Marshal(set)
	if err != nil {
		return err
	}
	stash := corev1apply.Secret(group.JournalName(h.Group), h.Namespace).
		WithLabels(map[string]string{group.LabelGroup: h.Group, group.LabelRole: group.RoleJournal}).
		WithOwnerReferences(journal.Owner(h.planObject)).
		WithData(map[string][]byte{stashKey: text})
	if _, err := h.kube.CoreV1().Secrets(h.Namespace).Apply(ctx, stash, metav1.ApplyOptions{FieldManager: kube.FieldManager, Force: true}); err != nil {
		return err
	}
	// Only the very version that was stashed may go, or the stash would undo a later change.
	err = h.anyStatefulSets().Delete(ctx, name, metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationOrphan),
		Preconditions:     &metav1.Preconditions{UID: new(set.GetUID()), ResourceVersion: new(set.GetResourceVersion())},
	})
	if err = errors.Join(err, h.finishRecreation(ctx)); err == nil {
		h.changes[name].Recreate = nil
	}
	return err
}

func setFixed(set *unstructured.Unstructured, fixed *group.Fixed) error {
	values, err := runtime.DefaultUnstructuredConverter.ToUnstructured(fixed)
	if err != nil {
		return err
	}
	for _, field := range []string{"podManagementPolicy", "revisionHistoryLimit", "volumeClaimTemplates"} {
		unstructured.RemoveNestedField(set.Object, "spec", field)
		if value, found := values[field]; found {
			if err := unstructured.SetNestedField(set.Object, value, "spec", field); err != nil {
				return err
			}
		}
	}
	return nil
}

func asNew(stashed *unstructured.Unstructured) *unstructured.Unstructured {
	set := stashed.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(set.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(set.Object, "status")
	return set
}

// finishRecreation creates a stashed StatefulSet if the old one was deleted. If
// that still stands, it may have changed since, so the stash is only dropped.
func (h *hook) finishRecreation(ctx context.Context) error {
	if len(h.plan.Names(group.StatefulSet)) == 0 {
		return nil
	}
	secrets := h.kube.CoreV1().Secrets(h.Namespace)
	stash, err := secrets.Get(ctx, group.JournalName(h.Group), metav1.GetOptions{})
	if err != nil {
		return kube.UnlessGone(err)
	}
	set := &unstructured.Unstructured{}
	if err := set.UnmarshalJSON(stash.Data[stashKey]); err != nil {
		return fmt.Errorf("there is no readable %s in Secret %s: delete it once every rack exists", stashKey, stash.Name)
	}
	if !slices.Contains(h.plan.Names(group.StatefulSet), set.GetName()) {
		return fmt.Errorf("%s was removed while it was being recreated: put it back for one sync", set.GetName())
	}
	if h.plan.OfSibling(set.GetName()) {
		return fmt.Errorf("release %s was interrupted while it recreated %s, which only its own hooks can finish: let it run again", h.plan.Spec.ReleaseOf(set.GetName()), set.GetName())
	}
	if err := h.replaceStatefulSet(ctx, set); err != nil {
		return fmt.Errorf("recreating %s: %w", set.GetName(), err)
	}
	return kube.UnlessGone(secrets.Delete(ctx, stash.Name, metav1.DeleteOptions{}))
}

func (h *hook) replaceStatefulSet(ctx context.Context, stashed *unstructured.Unstructured) error {
	sets, name := h.anyStatefulSets(), stashed.GetName()
	var live *unstructured.Unstructured
	err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (_ bool, err error) {
		if live, err = sets.Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			live, err = h.createAroundPods(ctx, stashed)
		}
		return err == nil && live.GetDeletionTimestamp() == nil, err
	})
	if err != nil || live.GetUID() == stashed.GetUID() || !slices.ContainsFunc(live.GetManagedFields(), isPassing) {
		return err
	}
	// Each field goes back to its owner, so that the engine can still remove it.
	return kube.Patch(ctx, h.kube.AppsV1().StatefulSets(h.Namespace), name, kube.Metadata{
		UID: live.GetUID(), ManagedFields: slices.DeleteFunc(stashed.GetManagedFields(), isPassing),
	})
}

// createAroundPods leaves a place for every pod that runs. The rack may have been
// scaled up while it was being deleted.
func (h *hook) createAroundPods(ctx context.Context, stashed *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	world, err := h.observer.Read(ctx)
	if err != nil {
		return nil, err
	}
	set := asNew(stashed)
	replicas, _, _ := unstructured.NestedInt64(set.Object, "spec", "replicas")
	start, _, _ := unstructured.NestedInt64(set.Object, "spec", "ordinals", "start")
	for name, pod := range world.Pods {
		ordinal, err := strconv.ParseInt(strings.TrimPrefix(name, set.GetName()+"-"), 10, 32)
		if err == nil && pod.DeletionTimestamp == nil {
			replicas = max(replicas, ordinal-start+1)
		}
	}
	if err := unstructured.SetNestedField(set.Object, replicas, "spec", "replicas"); err != nil {
		return nil, err
	}
	return h.anyStatefulSets().Create(ctx, set, metav1.CreateOptions{FieldManager: passingManager})
}
