package operators

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/e2e/lab"
	"github.com/rackwave/rackwave/e2e/suites/operators/standin"
)

// These tests mostly wait, so all can run at once.
func TestMain(m *testing.M) { lab.Main(m, lab.Options{Parallel: 10}) }

func TestRacks(t *testing.T) { Racks(t) }

func TestHealthJudgesALiveResourceByItsPods(t *testing.T) {
	env := prepare(t, standin.Redis, "failovers.yaml", "")
	env.Apply(env.Repo.Read(resourcesFile))
	health := func() lab.Result { return env.Rackwave("health", "live:", "--namespace", env.Namespace) }
	awaitHealthy := func() {
		env.Await("health to pass", func() error {
			if result := health(); result.Status != 0 {
				return fmt.Errorf("%+v", result)
			}
			return nil
		})
	}
	awaitHealthy()

	const sentinels = "redisfailovers.databases.spotahome.com/name=east,app.kubernetes.io/component=sentinel"
	env.Kubectl("cordon", env.Namespace)
	env.Preempt(env.Pods(sentinels)[0].Name, corev1.PodSucceeded)
	env.Await("a replacement", func() error {
		if pods := env.Pods(sentinels); len(pods) < 2 {
			return fmt.Errorf("there are %d pods", len(pods))
		}
		return nil
	})
	short := health()
	assert.Equal(t, 1, short.Status)
	assert.Regexp(t, `east +Progressing +component sentinel has 0 of 1 pods running \(rfs-east-\S+ is Pending\)`, short.Stdout)

	env.Kubectl("uncordon", env.Namespace)
	awaitHealthy()
	require.Len(t, env.Pods(sentinels), 2, "the finished pod should still be there")
}
