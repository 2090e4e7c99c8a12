// Package lab_test checks the lab's own stand-ins, on which every other suite's verdict rests.
package lab_test

import (
	_ "embed"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/lab/kubelet"
)

//go:embed testdata/db.yaml
var database string

func TestMain(m *testing.M) { lab.Main(m, lab.Options{}) }

func start(t *testing.T) *lab.Env {
	t.Parallel()
	env := lab.New(t)
	env.Apply(database)
	env.AwaitReady(2)
	return env
}

func awaitState(env *lab.Env, pod, state string) {
	env.AwaitPod(pod, state, func(pod *corev1.Pod) bool { return lab.PodState(pod) == state })
}

func awaitOutput(env *lab.Env, want string, kubectl ...string) {
	env.Await(want, func() error {
		if got := env.Kubectl(kubectl...); got != want {
			return fmt.Errorf("got %q", got)
		}
		return nil
	})
}

func TestAPodSeesWhatItWouldOnANode(t *testing.T) {
	env := start(t)
	assert.Equal(t, "1000 db-0.db."+env.Namespace+".svc.cluster.local hello db-0 started\n",
		env.Exec("db-0", "sh", "-c", `echo $(id -u) $(hostname -f) $GREETING $(cat /data/starts)`))
	assert.Contains(t, env.Exec("db-0", "getent", "hosts", "db-1.db"), env.Pod("db-1").Status.PodIP)
	assert.Contains(t, env.Kubectl("logs", "db-0"), "ready")
	assert.Equal(t, 7, env.Command("", "kubectl", "-n", env.Namespace, "exec", "db-0", "--", "sh", "-c", "touch /tmp/x || exit 7").Status)
	assert.Equal(t, "piped", env.Command("piped", "kubectl", "-n", env.Namespace, "exec", "-i", "db-0", "--", "cat").Stdout)

	env.Kubectl("annotate", "pod", "db-0", "note=later")
	awaitOutput(env, "later", "exec", "db-0", "--", "cat", "/pod/note")
}

func TestAKilledContainerRestartsAndABrokenOneBacksOff(t *testing.T) {
	env := start(t)
	env.Kill("db-0")
	pod := env.AwaitPod("db-0", "restarted", func(pod *corev1.Pod) bool {
		return kubelet.Ready(pod) && pod.Status.ContainerStatuses[0].RestartCount == 1
	})
	assert.EqualValues(t, 137, pod.Status.ContainerStatuses[0].LastTerminationState.Terminated.ExitCode)

	env.Kubectl("patch", "configmap", "db", "--patch", `{"data":{"db.conf":"broken"}}`)
	env.DeletePod("db-0")
	awaitState(env, "db-0", "CrashLoopBackOff")

	env.Kubectl("set", "image", "statefulset/db", "db=toydb:"+kubelet.MissingTag)
	awaitState(env, "db-1", "ImagePullBackOff")
}

func TestAClaimOutlivesItsPodAndExpandsOnRestart(t *testing.T) {
	env := start(t)
	env.Kubectl("patch", "pvc", "data-db-0", "--patch", `{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`)
	status := []string{"get", "pvc", "data-db-0", "-o", "jsonpath={.status.capacity.storage} {.status.conditions[*].type}"}
	awaitOutput(env, "1Gi FileSystemResizePending", status...)

	env.SetSlots(1)
	env.DeletePod("db-0")
	env.AwaitPod("db-0", "refused by the scheduler", func(pod *corev1.Pod) bool {
		return len(pod.Status.Conditions) == 1 && pod.Status.Conditions[0].Reason == corev1.PodReasonUnschedulable
	})
	env.SetSlots(2)
	env.AwaitReady(2)
	assert.Equal(t, "2Gi ", env.Kubectl(status...))
	assert.Equal(t, "started\nstarted\n", env.Exec("db-0", "cat", "/data/starts"))
}

func TestTheObserverSeesARollAndAnOutage(t *testing.T) {
	t.Parallel()
	env := lab.New(t)
	env.Repo.Write("app/db.yaml", database)
	app := env.DeployPlain("app")
	require.NoError(t, app.Push("Start").Err())
	env.AwaitReady(2)

	observer := env.Observe()
	env.Repo.Replace("app/db.yaml", "value: one", "value: two")
	require.NoError(t, app.Push("Change").Err())
	env.AwaitRolled()
	report := observer.Report()
	assert.Equal(t, []string{"db-1", "db-0"}, report.Order())
	assert.Equal(t, 1, report.MostDown)
	assert.Equal(t, env.Pod("db-0").UID, report.Deletions[1].NewUID)

	env.Toy("db-0", "/control?ready=false")
	env.Toy("db-1", "/control?ready=false")
	env.AwaitReady(0)
	assert.Equal(t, 2, observer.Report().MostDown)

	assert.NoError(t, app.Sync().Err())
	env.Repo.Write("app/db.yaml", "apiVersion: v1\nkind: Pod\nmetadata: [")
	assert.ErrorContains(t, app.Push("Break").Err(), "db.yaml")
}

func TestPodsRunOnAfterTheAPIServerRestarts(t *testing.T) {
	env := lab.New(t)
	env.Apply(database)
	env.AwaitReady(2)
	before := env.UIDs()
	require.NoError(t, env.RestartAPIServer(t.Context()))
	env.DeletePod("db-0")
	env.AwaitReady(2)
	assert.NotEqual(t, before["db-0"], env.UIDs()["db-0"])
	assert.Equal(t, before["db-1"], env.UIDs()["db-1"])
}
