package hook_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackwave/rackwave/internal/cli/oncall"
	"github.com/rackwave/rackwave/internal/cluster/clustertest"
	"github.com/rackwave/rackwave/internal/cluster/history"
	"github.com/rackwave/rackwave/internal/cluster/kube"
	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/policy"
	"github.com/rackwave/rackwave/internal/source/manifest"
)

func newStore(t *testing.T, c *clustertest.Cluster) *store {
	return &store{
		Cluster: c, t: t, name: "store",
		spec:  map[string]string{"database": "opensearch", "racks": "[a, b]", "settleTime": "0s", "watchFirst": "0s", "timeouts": "{broken: 10s}"},
		racks: []clustertest.Rack{{Name: "a", Replicas: 2}, {Name: "b", Replicas: 1}},
	}
}

// released is a store whose racks are one HelmRelease.
type released struct {
	*store
	release *clustertest.Release
}

func (r released) adopt() { require.NoError(r.t, r.release.Adopt(r.source()[0], r.source()[1:]...)) }

func (r released) upgrade() error { return r.release.Upgrade(r.source()[1:]...) }

// withRelease installs a plain HelmRelease, and adopts it. Unless a test adopts it again, only its values change.
func withRelease(t *testing.T, test func(*testing.T, released)) {
	t.Helper()
	clustertest.Run(t, func(t *testing.T, c *clustertest.Cluster) {
		r := released{newStore(t, c), c.Release("shop")}
		require.NoError(t, r.upgrade())
		c.Await("the pods to start", func() bool {
			return c.StatefulSet("a").Status.ReadyReplicas == 2 && c.StatefulSet("b").Status.ReadyReplicas == 1
		})
		r.adopt()
		require.NoError(t, r.upgrade())
		require.Empty(t, c.Departed(), "adopting restarts nothing")
		c.Forget()
		test(t, r)
	})
}

// editGroup changes the group's text in the HelmRelease, as a person would.
func (r released) editGroup(from, to string) {
	text, err := r.release.Object.MarshalJSON()
	require.NoError(r.t, err)
	require.Contains(r.t, string(text), from)
	r.release.Object = manifest.New(nil)
	require.NoError(r.t, r.release.Object.UnmarshalJSON([]byte(strings.Replace(string(text), from, to, 1))))
}

func TestStatusShowsTheRefusalOfAReleasesFirstHook(t *testing.T) {
	clustertest.Run(t, func(t *testing.T, c *clustertest.Cluster) {
		r := released{newStore(t, c), c.Release("shop")}
		r.adopt()
		r.editGroup("racks: [a, b]", `racks: [a, b]\n          stopped: true`)
		require.ErrorContains(t, r.upgrade(), "run `rackwave adopt`")
		client, err := oncall.NewClient(c.REST, clustertest.Namespace)
		require.NoError(t, err)
		statuses, err := client.Statuses(t.Context(), "store")
		require.NoError(t, err)
		require.Len(t, statuses, 1)
		assert.Regexp(t, "(?s)has no plan yet.*run `rackwave adopt`", statuses[0].Text())
	})
}

func TestAHelmReleaseRollsGrowsAndDrainsByItsValuesAlone(t *testing.T) {
	withRelease(t, func(t *testing.T, r released) {
		r.setImage("db:2")
		require.NoError(t, r.upgrade())
		r.assertRolled("db:2")
		assert.Equal(t, []string{"a-1", "a-0", "b-0"}, r.Departed())
		assert.Equal(t, []int{2, 1}, []int{r.status().Racks[0].Current, r.status().Racks[1].Current})
		finding, err := r.oncall().Check(t.Context())
		require.NoError(t, err)
		assert.True(t, finding.OK, finding.Lines)

		r.Forget()
		r.racks[0].Storage = "2Gi"
		require.NoError(t, r.upgrade())
		assert.Empty(t, r.Departed())
		assert.Equal(t, "2Gi", clustertest.Get[*corev1.PersistentVolumeClaim](r.Cluster, "data-a-1").Spec.Resources.Requests.Storage().String())

		r.racks[0].Replicas = 1
		require.NoError(t, r.upgrade())
		assert.Equal(t, []string{"a-1"}, r.Departed())
		r.assertBudgetHeld()
		r.assertNothingLeft()

		r.racks[0].Storage = "1Gi"
		require.ErrorContains(t, r.upgrade(), "pre-upgrade hooks failed: store: refused")
	})
}

func TestAHelmReleaseStopsAtABadMemberAndTakesItsFix(t *testing.T) {
	withRelease(t, func(t *testing.T, r released) {
		r.setImage(clustertest.Crashing)
		require.ErrorContains(t, r.upgrade(), "a-1")
		require.ErrorContains(t, r.upgrade(), "a-1")
		assert.Equal(t, []string{"a-1"}, r.Departed())

		r.Forget()
		r.setImage("db:2")
		require.NoError(t, r.upgrade())
		r.assertRolled("db:2")
	})
}

func TestAHelmReleaseShowsAWaitOnTheRackThatWaits(t *testing.T) {
	withRelease(t, func(t *testing.T, r released) {
		r.limitDisruptions("b", "0")
		r.setImage("db:2")
		ended := make(chan error)
		go func() { ended <- r.upgrade() }()
		r.Await("b to name its budget", func() bool {
			return strings.Contains(r.StatefulSet("b").Annotations[group.AnnotationMessage], "frozen needs more healthy pods")
		})
		r.limitDisruptions("b", "1")
		require.NoError(t, <-ended, "the reason appeared only when the hook gave up")
	})
}

func TestAHelmReleaseStopsResumesAndRetires(t *testing.T) {
	withRelease(t, func(t *testing.T, r released) {
		r.editGroup("racks: [a, b]", `racks: [a, b]\n          stopped: true`)
		require.ErrorContains(t, r.upgrade(), "run `rackwave adopt`")
		assert.Contains(t, r.status().Step.Message, "run `rackwave adopt`")
		assert.Empty(t, r.Departed())

		r.spec["stopped"] = "true"
		r.adopt()
		require.NoError(t, r.upgrade())
		r.Await("the pods to go", func() bool { return len(r.Images()) == 0 })
		assert.Len(t, r.Claims(), 3)
		assert.False(t, slices.ContainsFunc(r.Departures(), func(d clustertest.Departure) bool { return d.Drained }))
		require.ErrorContains(t, r.release.Uninstall(), "would take the members of a and b down")

		delete(r.spec, "stopped")
		r.adopt()
		require.NoError(t, r.upgrade())
		assert.Len(t, r.Images(), 3)

		r.Forget()
		r.racks = r.racks[:1]
		require.ErrorContains(t, r.upgrade(), "next-b", "a chart that loses a rack fails to render")
		r.spec["racks"] = "[a]"
		r.adopt()
		require.ErrorContains(t, r.upgrade(), "retire: [b]")
		r.spec["retire"] = "[b]"
		r.adopt()
		require.NoError(t, r.upgrade())
		assert.Equal(t, []string{"b-0"}, r.Departed())
		r.assertBudgetHeld()
		assert.Nil(t, r.StatefulSet("b"))

		require.NoError(t, kube.Patch(t.Context(), r.Kube.AppsV1().StatefulSets(clustertest.Namespace), "a", kube.Metadata{Annotations: kube.Annotations{group.AnnotationUnguarded: "true"}}))
		require.NoError(t, r.release.Uninstall())
	})
}

func TestAHelmReleaseOutlivesItsKilledHooks(t *testing.T) {
	for _, request := range []string{"create statefulsets", "create pods/eviction a-0"} {
		t.Run(request, func(t *testing.T) {
			withRelease(t, func(t *testing.T, r released) {
				killed := false
				r.once(request, func(request clustertest.Request) { killed = true; request.Process.Kill() })
				r.setImage("db:2")
				r.racks[0].Storage = "2Gi"
				require.NoError(t, r.upgrade())
				assert.True(t, killed)
				r.assertRolled("db:2")
			})
		})
	}
}

func TestAHelmReleaseIsHeldOrPausedWithoutKeepingTheNextCommitOut(t *testing.T) {
	withRelease(t, func(t *testing.T, r released) {
		r.editGroup("racks: [a, b]", `racks: [a, b]\n          maxUnavailable: 0`)
		r.setImage("db:2")
		require.ErrorContains(t, r.upgrade(), "pre-upgrade hooks failed: store: held")

		r.editGroup("maxUnavailable: 0", "maxUnavailable: 1")
		r.pause()
		start := time.Now()
		require.ErrorContains(t, r.upgrade(), "paused")
		assert.Less(t, time.Since(start), time.Minute)
		assert.Equal(t, history.Held, r.history().Rollouts[0].Result)
		assert.Empty(t, r.Departed())
		_, err := r.oncall().Override(t.Context(), policy.RuleOrder, time.Hour)
		require.NoError(t, err)

		r.resume()
		require.NoError(t, r.upgrade())
		r.assertRolled("db:2")
		assert.Contains(t, r.status().Overrides, policy.RuleOrder, "a release keeps what people have set on the plan")
	})
}

// pools is a store with a HelmRelease or an Application for each rack, named after it.
type pools struct {
	*store
	engine   group.Engine
	releases map[string]*clustertest.Release
	apps     map[string]*clustertest.App
	// adopted holds the group that each HelmRelease was last adopted with.
	adopted map[string]string
}

// start commits the group and one rack.
func (p pools) start(i int) (wait func() error) {
	document, name := p.source()[0], "pool-"+p.racks[i].Name
	if p.apps[name] == nil {
		p.apps[name], p.releases[name] = p.App(name), p.Release(name)
	}
	if p.engine == group.ArgoCD {
		return p.apps[name].Start(document, p.racks[i])
	}
	if spec := fmt.Sprint(p.spec); p.adopted[name] != spec {
		require.NoError(p.t, p.releases[name].Adopt(document, p.racks[i]))
		p.adopted[name] = spec
	}
	return p.releases[name].Start(p.racks[i])
}

// commit reaches the last release first, and each of the others a little later.
func (p pools) commit(gap time.Duration) (err error) {
	var waits []func() error
	for i := range slices.Backward(p.racks) {
		waits = append(waits, p.start(i))
		time.Sleep(gap)
	}
	for _, wait := range waits {
		err = errors.Join(err, wait())
	}
	return err
}

func withPools(t *testing.T, test func(*testing.T, pools)) {
	for _, engine := range []group.Engine{group.Helm, group.ArgoCD} {
		t.Run(string(engine), func(t *testing.T) {
			clustertest.Run(t, func(t *testing.T, c *clustertest.Cluster) {
				p := pools{newStore(t, c), engine, map[string]*clustertest.Release{}, map[string]*clustertest.App{}, map[string]string{}}
				p.spec["releases"] = "{pool-a: [a], pool-b: [b]}"
				require.NoError(t, p.commit(0))
				c.Forget()
				test(t, p)
			})
		})
	}
}

func TestReleasesShareOneBudgetAndKeepTheGroupsOrder(t *testing.T) {
	withPools(t, func(t *testing.T, p pools) {
		p.setImage("db:2")
		require.NoError(t, p.commit(500*time.Millisecond))
		p.assertRolled("db:2")
		assert.Equal(t, []string{"a-1", "a-0", "b-0"}, p.Departed())

		p.Forget()
		p.setImage("db:3")
		// The second release arrives while the first has a member down.
		require.NoError(t, p.commit(2*time.Second))
		p.assertRolled("db:3")
		assert.Contains(t, p.Log(), "starting again")
		assert.Len(t, p.status().Racks, 2)
	})
}

func TestABadReleaseHoldsItsSiblingsUntilItsFix(t *testing.T) {
	withPools(t, func(t *testing.T, p pools) {
		p.racks[1].Image = clustertest.Crashing
		require.ErrorContains(t, p.start(1)(), "b-0")
		p.racks[0].Image = "db:2"
		require.ErrorContains(t, p.start(0)(), "b-0")
		assert.Equal(t, []string{"b-0"}, p.Departed())

		p.Forget()
		p.racks[1].Image = "db:2"
		require.NoError(t, p.commit(0))
		p.assertRolled("db:2")
	})
}

func TestARefusedReleaseDoesNotHoldItsSiblingUp(t *testing.T) {
	withPools(t, func(t *testing.T, p pools) {
		p.racks[1].Storage, p.racks[0].Image = "1Mi", "db:2"
		wait := p.start(0)
		for range 3 {
			require.ErrorContains(t, p.start(1)(), "refused")
		}
		require.NoError(t, wait())
		assert.Equal(t, []string{"a-1", "a-0"}, p.Departed())
		p.assertBudgetHeld()
		assert.LessOrEqual(t, strings.Count(p.Log(), "starting again"), 2)
	})
}

func TestAMissingSiblingIsNeitherRetiredNorOverlooked(t *testing.T) {
	withPools(t, func(t *testing.T, p pools) {
		require.NoError(t, p.Kube.AppsV1().StatefulSets(clustertest.Namespace).Delete(t.Context(), "b", metav1.DeleteOptions{}))
		p.Await("b-0 to go", func() bool { return len(p.Images()) == 2 })
		p.Forget()
		p.racks[0].Image = "db:2"
		require.ErrorContains(t, p.start(0)(), "b was not applied")
		assert.Empty(t, p.Departed())
	})
}

func TestReleasesDrainStopAndResumeTogether(t *testing.T) {
	withPools(t, func(t *testing.T, p pools) {
		p.racks[0].Replicas, p.racks[1].Image = 1, "db:2"
		require.NoError(t, p.commit(0))
		assert.Equal(t, []string{"a-1", "b-0"}, p.Departed())
		p.assertBudgetHeld()

		p.spec["stopped"] = "true"
		require.NoError(t, p.commit(10*time.Second))
		assert.Empty(t, p.Images())
		delete(p.spec, "stopped")
		require.NoError(t, p.commit(10*time.Second))
		assert.Equal(t, map[string]string{"a-0": "db:1", "b-0": "db:2"}, p.Images())
		p.assertNothingLeft()
	})
}

func TestSharingMustBeDeclaredOnBothSides(t *testing.T) {
	withPools(t, func(t *testing.T, p pools) {
		p.racks = append(p.racks, clustertest.Rack{Name: "c", Replicas: 1})
		if p.engine == group.Helm {
			p.spec["racks"] = "[c]"
			delete(p.spec, "releases")
			require.ErrorContains(t, p.start(2)(), "already has a group named store, with the racks a, b")
		}
		p.spec["racks"], p.spec["releases"] = "[a, b, c]", "{pool-a: [a], pool-b: [b], pool-c: [c]}"
		require.ErrorContains(t, p.start(2)(), "do not list this one")
		assert.Equal(t, []string{"a", "b"}, clustertest.Names[*appsv1.StatefulSet](p.Cluster))

		require.NoError(t, p.commit(10*time.Second))
		assert.Len(t, p.Images(), 4)

		p.spec["racks"], p.spec["releases"] = "[a, b]", "{pool-a: [a], pool-b: [b]}"
		require.ErrorContains(t, p.start(0)(), "pool-c has the rack c in group store")
		assert.Empty(t, p.Departed())
	})
}
