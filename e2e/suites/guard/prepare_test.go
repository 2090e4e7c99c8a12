package guard_test

import (
	_ "embed"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/rackwave/rackwave/internal/group"
)

// prepare runs the first hook of a group with the one rack a, and returns its message if it fails.
func (u *user) prepare(spec string) error {
	u.t.Helper()
	objects := u.render("db", spec, "a")
	job := ofKinds(objects, "Job")[0]
	u.Apply(u.text(append(setupOf(objects), job)))
	var end error
	u.Await("prepare to end", func() error {
		for _, pod := range u.Pods(batchv1.JobNameLabel + "=" + job.GetName()) {
			for _, container := range pod.Status.ContainerStatuses {
				if ended := container.State.Terminated; ended != nil {
					if ended.ExitCode != 0 {
						end = errors.New(ended.Message)
					}
					return nil
				}
			}
		}
		return errors.New("it has not")
	})
	u.Kubectl("delete", "job", job.GetName(), "--cascade=foreground")
	return end
}

func TestCorePrepareRefusesAFirstStartWithoutTheGuard(t *testing.T) {
	u := newUser(t)
	require.NoError(t, u.prepare(""))
	u.WithoutGuard()
	err := u.prepare("")
	require.ErrorContains(t, err, "missing: rackwave-racks, rackwave-owner, rackwave-hooks)")
	assert.ErrorContains(t, err, "rackwave install guard")
	assert.NotContains(t, err.Error(), "guard: false")
	require.NoError(t, u.prepare("guard: false,"))
}

func TestCorePrepareNamesTheMissingPolicies(t *testing.T) {
	u := newUser(t).start("db", "", "a")
	require.NoError(t, u.prepare(""))
	u.WithoutGuard("rackwave-scale", "rackwave-recreation")
	u.Await("the API server to load the bindings", func() error { return u.patchScale("a", "{}", dryRun("rackwave-probe-scale")) })
	u.Await("the API server to load the bindings", func() error {
		foreign := u.StatefulSet("a")
		foreign.Name = "foreign"
		return u.asHook("db").create(foreign, "All")
	})
	require.ErrorContains(t, u.prepare(""), "missing: rackwave-scale, rackwave-recreation)")
}

//go:embed testdata/ban.yaml
var scalingBan string

func TestCoreUnderABanOnScalingPrepareRefusesOnlyToRemoveMembers(t *testing.T) {
	u := newUser(t).start("db", "", "a")
	u.Apply(strings.ReplaceAll(scalingBan, "NAMESPACE", u.Namespace))
	u.Await("the API server to load the ban", func() error {
		if u.patchScale("a", "{}", dryRun("test")) == nil {
			return errors.New("it has not")
		}
		return nil
	})
	require.NoError(t, u.prepare(""))
	err := u.prepare("stopped: true,")
	require.ErrorContains(t, err, "refused: a: the API server would not let it be scaled to 0")
	assert.ErrorContains(t, err, "no scaling here")
}

func TestCoreControl(t *testing.T) {
	u := newUser(t).start("db", "", "a", "b")
	u.WithoutGuard()
	require.NoError(t, errors.Join(u.patch("a", twoReplicas), u.scale("a", 1), u.delete("a"), u.patch("b", withoutRackwave)))
	assert.Empty(t, u.StatefulSet("b").Labels[group.LabelGroup])

	u.Apply(u.setupBy("Flux", "first", "a"))
	u.Apply(u.setupBy("Flux", "second", "b"))
}
