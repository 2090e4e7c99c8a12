package operators

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/rackwave/rackwave/internal/group"
)

// releaseManager is among a resource's field managers exactly while a release
// is under way, so the live resource is all the record that a release needs.
const releaseManager = "rackwave-release"

// Release takes the next step in passing the commit's pools to the live
// OpenSearchCluster. It is Finished once the two agree, and may be abandoned
// between any two calls.
func Release(ctx context.Context, clients Clients, plan *group.Plan, rack group.Rack) (State, error) {
	resources, err := clients.resources(rack)
	if err != nil {
		return State{}, err
	}
	wanted, err := clients.wantedPools(ctx, plan, rack)
	if wanted == nil {
		return State{Reason: "the Secret " + poolsName(plan, rack) + " has not been applied"}, err
	}
	live, err := resources.Get(ctx, rack.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && !initialized(live) {
		return State{Applied: true, Finished: true, Reason: "it has never started, so there is nothing to stage"}, nil
	}
	if err != nil {
		return State{}, err
	}

	state, err := (&release{clients, resources, live}).step(ctx, wanted)
	if apierrors.IsConflict(err) {
		state, err = State{Reason: "the resource changed while it was being read"}, nil
	}
	state.Applied = true
	return state, err
}

func initialized(resource *unstructured.Unstructured) bool {
	started, _, _ := unstructured.NestedBool(resource.Object, "status", "initialized")
	return started
}

type release struct {
	clients   Clients
	resources dynamic.ResourceInterface
	live      *unstructured.Unstructured
}

func (r *release) step(ctx context.Context, wanted *pools) (State, error) {
	// The server adds defaults and drops unknown fields, so a released pool
	// would never equal the commit's own text.
	goal, err := r.write(ctx, wanted, metav1.DryRunAll)
	if err != nil {
		return State{}, err
	}
	way, err := stage(r.live, goal)
	if err != nil {
		return State{}, err
	}
	if len(way.pending) == 0 && !slices.ContainsFunc(r.live.GetManagedFields(), isOurs) {
		return State{Finished: true, Reason: "no pool changes"}, nil
	}
	seen, err := r.clients.look(ctx, r.live)
	if err != nil {
		return State{}, err
	}
	next, blocker := way.next(seen, time.Now())
	switch {
	case blocker != "":
		return State{Reason: blocker, Objects: seen.objects}, nil
	case next != nil:
		_, err := r.write(ctx, way.with(*next))
		return State{Reason: "released pool " + next.Component}, err
	default:
		return State{Finished: true, Reason: "every pool is released"}, r.finish(ctx, wanted)
	}
}

// next returns the pool to release now, or the reason why none can be. It
// returns neither once all are released.
func (s *staging) next(seen *cluster, now time.Time) (pool *standalonePool, blocker string) {
	blocker = seen.unfinished(now)
	if len(s.pending) == 0 {
		return nil, blocker
	}
	if blocker == "" {
		return &s.pending[0], ""
	}
	// The change may be the fix for a pool in trouble. While no other pool is
	// in trouble, passing it on still leaves the operator only one to restart.
	troubles := seen.troubles()
	for i, pending := range s.pending {
		elsewhere := func(t trouble) bool { return t.pool != pending.Component }
		if len(troubles) > 0 && !slices.ContainsFunc(troubles, elsewhere) && seen.noticed(now) {
			return &s.pending[i], ""
		}
	}
	return nil, "holding pool " + s.pending[0].Component + ": " + blocker
}

// write fails if the resource has changed since it was read.
func (r *release) write(ctx context.Context, content *pools, dryRun ...string) (*unstructured.Unstructured, error) {
	changed, err := content.onto(r.live)
	if err != nil {
		return nil, err
	}
	return r.resources.Update(ctx, changed, metav1.UpdateOptions{FieldManager: releaseManager, DryRun: dryRun})
}

// finish puts the settings back where the commit has them, and gives up the
// fields: server-side apply never removes a key that another manager owns.
func (r *release) finish(ctx context.Context, wanted *pools) error {
	written, err := r.write(ctx, wanted)
	if err != nil {
		return err
	}
	written.SetManagedFields(slices.DeleteFunc(written.GetManagedFields(), isOurs))
	_, err = r.resources.Update(ctx, written, metav1.UpdateOptions{FieldManager: releaseManager})
	return err
}

func isOurs(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == releaseManager }
