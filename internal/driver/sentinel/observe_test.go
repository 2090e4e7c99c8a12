package sentinel

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackwave/rackwave/internal/driver"
)

func TestRoles(t *testing.T) {
	var answers, refuses, silent error = nil, syscall.ECONNREFUSED, os.ErrDeadlineExceeded
	for name, c := range map[string]struct {
		declared                []int32
		redis, sentinel         error
		wantRedis, wantSentinel bool
	}{
		"a declared server is down":           {[]int32{6379, 26379}, answers, refuses, true, true},
		"a policy drops the undeclared port":  {[]int32{6379}, answers, silent, true, false},
		"an undeclared sidecar answers":       {[]int32{6379}, answers, answers, true, true},
		"none declared, and one refuses":      {nil, refuses, answers, false, true},
		"none declared, and one is silent":    {nil, silent, answers, true, true},
		"an exporter's, and nothing is there": {[]int32{9121}, refuses, refuses, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			var container corev1.Container
			for _, number := range c.declared {
				container.Ports = append(container.Ports, corev1.ContainerPort{ContainerPort: number})
			}
			running, missing := &member{address: "ip", redisErr: c.redis, sentinelErr: c.sentinel}, &member{redisErr: errNotRunning, sentinelErr: errNotRunning}
			v := &view{members: []*member{running, missing}}
			v.assignRoles([]driver.Member{{Pod: &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}}, {}}, 6379, 26379)
			assert.Equal(t, c.wantRedis, running.runsRedis)
			assert.Equal(t, c.wantSentinel, running.runsSentinel)
			assert.NotEmpty(t, missing.silence())
		})
	}
}

func TestPauseIsLiftedOnlyOnceTheFailoverIsDecided(t *testing.T) {
	v := atRest(3, 3)
	successor, err := v.successor("r0")
	assert.NoError(t, err)
	assert.Nil(t, successor, "no failover began")

	for name, event := range map[string]func(*view){
		"one has begun":            func(v *view) { v.s("s0").master.Flags = "master,failover_in_progress" },
		"one is about to begin":    func(v *view) { v.s("s0").master.Flags = "s_down,o_down,master" },
		"the leader may be silent": func(v *view) { v.named("s0").sentinel = nil },
		"nobody names the new one": func(v *view) { v.r("r1").Role = "master" },
	} {
		v := atRest(3, 3)
		event(v)
		_, err := v.successor("r0")
		assert.Error(t, err, name)
	}

	v.r("r1").Role, v.s("s2").master.Epoch, v.s("s2").advertised.host = "master", 1, "r1"
	successor, err = v.successor("r0")
	assert.NoError(t, err)
	assert.Equal(t, &address{"r1", "1"}, successor)

	v.r("r0").ReadOnly = "0"
	_, err = v.successor("r0")
	require.ErrorContains(t, err, "the Sentinel of s0 does not name r1", "clients would go back to a replica that takes writes")
	v.s("s0").advertised.host, v.s("s1").advertised.host = "r1", "r1"
	successor, err = v.successor("r0")
	require.NoError(t, err)
	assert.Equal(t, &address{"r1", "1"}, successor)
}
