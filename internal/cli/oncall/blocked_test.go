package oncall_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackwave/rackwave/internal/cli/oncall"
	"github.com/rackwave/rackwave/internal/cluster/clustertest"
	"github.com/rackwave/rackwave/internal/group"
)

const (
	overQuota  = "exceeded quota: team"
	prepareJob = "store-rackwave-prepare"
)

func awaitBlocked(t *testing.T, c *clustertest.Cluster) *oncall.StepStatus {
	c.Await("status to show the hook", func() bool { return status(t, c).Step.State == oncall.StepBlocked })
	return status(t, c).Step
}

func TestStatusSaysWhatRefusesTheHooksPodUntilAHookRuns(t *testing.T) {
	clustertest.Run(t, func(t *testing.T, c *clustertest.Cluster) {
		app := c.App("shop")
		require.NoError(t, app.Sync(source("db:1")...))
		c.RefusePods(func(*corev1.Pod) string { return overQuota })
		wait := app.Start(source("db:2")...)
		step := awaitBlocked(t, c)
		assert.Equal(t, prepareJob, step.Name)
		assert.Equal(t, "the hook cannot start: its pod cannot be created: "+overQuota, step.Message)

		require.ErrorContains(t, wait(), "deadline")
		step = status(t, c).Step
		assert.Equal(t, oncall.StepFailed, step.State)
		assert.Equal(t, "the hook did not start within timeouts.hookStart: its pod cannot be created: "+overQuota, step.Message)

		c.RefusePods(nil)
		require.NoError(t, app.Sync(source("db:2")...))
		assert.Equal(t, oncall.StepDone, status(t, c).Step.State)
	})
}

func TestStatusSaysWhatRefusesAReleasesFirstHook(t *testing.T) {
	clustertest.Run(t, func(t *testing.T, c *clustertest.Cluster) {
		release, chart := c.Release("shop"), source("db:1")
		require.NoError(t, release.Adopt(chart[0], chart[1:]...))
		c.RefusePods(func(*corev1.Pod) string { return overQuota })
		require.Error(t, release.Upgrade(chart[1:]...))
		for _, name := range []string{"", "store"} {
			statuses, err := client(t, c).Statuses(t.Context(), name)
			require.NoError(t, err)
			require.Len(t, statuses, 1)
			assert.Regexp(t, `(?s)^db/store has no plan yet\n.*its pod cannot be created: `+overQuota, statuses[0].Text())
		}
		_, err := client(t, c).Statuses(t.Context(), "other")
		require.ErrorContains(t, err, `there is no group "other"`)
		_, err = client(t, c).Group(t.Context(), "store")
		require.ErrorContains(t, err, "group store has no plan yet")

		c.RefusePods(nil)
		require.NoError(t, release.Upgrade(chart[1:]...))
		statuses, err := client(t, c).Statuses(t.Context(), "")
		require.NoError(t, err)
		require.Len(t, statuses, 1)
		assert.Regexp(t, `^db/store \(opensearch\) .* 3/3\n`, statuses[0].Text())
	})
}

func TestTheHookOfAGroupThatWasRemovedIsNotShown(t *testing.T) {
	clustertest.Run(t, func(t *testing.T, c *clustertest.Cluster) {
		c.RefusePods(func(*corev1.Pod) string { return overQuota })
		require.Error(t, c.App("shop").Sync(source("db:1")...))
		require.NoError(t, c.Kube.CoreV1().ConfigMaps(clustertest.Namespace).Delete(t.Context(), group.PlanName("store"), metav1.DeleteOptions{}))
		require.NotNil(t, clustertest.Get[*batchv1.Job](c, prepareJob))
		statuses, err := client(t, c).Statuses(t.Context(), "")
		require.NoError(t, err)
		assert.Empty(t, statuses)
	})
}

func TestStatusSaysWhyTheHooksPodDoesNotStartAlsoOnceItIsGone(t *testing.T) {
	clustertest.Run(t, func(t *testing.T, c *clustertest.Cluster) {
		const denied = `Failed to pull image "rackwave": denied`
		app := c.App("shop")
		require.NoError(t, app.Sync(source("db:1")...))
		app.HookImage = clustertest.Creating
		wait := app.Start(source("db:2")...)
		var pod *corev1.Pod
		c.Await("the hook's pod", func() bool {
			for _, name := range clustertest.Names[*corev1.Pod](c) {
				if found := clustertest.Get[*corev1.Pod](c, name); found != nil && found.Spec.Containers[0].Image == clustertest.Creating {
					pod = found
				}
			}
			return pod != nil
		})
		c.Record(clustertest.Get[*batchv1.Job](c, prepareJob), "SuccessfulCreate", "Created pod: "+pod.Name)
		c.Record(pod, "FailedCreatePodSandBox", "no address is left")
		assert.Equal(t, "the hook cannot start: "+pod.Name+" is not ready: no address is left", awaitBlocked(t, c).Message)

		c.Record(pod, "Failed", denied)
		c.ChangePod(pod.Name, func(pod *corev1.Pod) { pod.Status.ContainerStatuses[0].State.Waiting.Reason = "ImagePullBackOff" })
		assert.Contains(t, awaitBlocked(t, c).Message, denied)

		require.Error(t, wait())
		c.Await("the pod to go", func() bool { return clustertest.Get[*corev1.Pod](c, pod.Name) == nil })
		assert.Equal(t, "the hook did not start within timeouts.hookStart: "+pod.Name+": "+denied, status(t, c).Step.Message)
	})
}

func TestStatusExplainsAMemberWithNoHookRunningAndWorksWithoutEvents(t *testing.T) {
	clustertest.Run(t, func(t *testing.T, c *clustertest.Cluster) {
		require.NoError(t, c.App("shop").Sync(source("db:1")...))
		c.RefusePods(func(*corev1.Pod) string { return overQuota })
		require.NoError(t, c.Kube.CoreV1().Pods(clustertest.Namespace).Delete(t.Context(), "b-0", metav1.DeleteOptions{}))
		c.Await("the cause", func() bool {
			return strings.Contains(status(t, c).Text(), "missing: its pod cannot be created: "+overQuota)
		})

		c.Intercept(func(r clustertest.Request) error {
			if r.Resource == "events" || r.Resource == "jobs" {
				return apierrors.NewForbidden(corev1.Resource(r.Resource), "", errors.New("no Role allows it"))
			}
			return nil
		})
		assert.Regexp(t, `(?s)no causes +reading Events: events is forbidden.*b-0 +missing\n`, status(t, c).Text())
	})
}

func TestStatusSaysWhatRefusesADeploymentsPod(t *testing.T) {
	clustertest.Run(t, func(t *testing.T, c *clustertest.Cluster) {
		const web = clustertest.YAML(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1, selector: {matchLabels: {app: web}},
template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, readinessProbe: {tcpSocket: {port: 80}}}]}}}}`)
		wait := c.App("shop").Start(clustertest.Group("store", "racks: [Deployment/web]", "timeouts: {stall: 1m}"), web)
		c.Await("the Deployment", func() bool { return clustertest.Get[*appsv1.Deployment](c, "web") != nil })
		live := clustertest.Get[*appsv1.Deployment](c, "web")
		live.Status = appsv1.DeploymentStatus{ObservedGeneration: live.Generation, Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate", Message: overQuota},
		}}
		_, err := c.Kube.AppsV1().Deployments(clustertest.Namespace).Update(t.Context(), live, metav1.UpdateOptions{})
		require.NoError(t, err)
		const cause = "0 pods are running, and 1 are expected; a pod cannot be created: " + overQuota
		assert.ErrorContains(t, wait(), cause)
		assert.Equal(t, cause, status(t, c).Racks[0].Note)
	})
}

func TestCleanupSaysWhatRefusesItsHook(t *testing.T) {
	clustertest.Run(t, func(t *testing.T, c *clustertest.Cluster) {
		app := c.App("shop")
		require.NoError(t, app.Sync(source("db:1")...))
		c.Intercept(func(r clustertest.Request) error {
			if r.Subresource == "eviction" && !r.DryRun {
				r.Process.Kill()
			}
			return nil
		})
		require.Error(t, app.Sync(source("db:2")...))
		c.RefusePods(func(*corev1.Pod) string { return overQuota })
		assertFinding(t, false, "the cleanup's hook did not start: its pod cannot be created: "+overQuota)(find(t, c).Cleanup(t.Context()))
	})
}
