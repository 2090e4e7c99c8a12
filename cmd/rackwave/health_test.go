package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	preemptedSentinels = "testdata/health/preempted-sentinels.yaml"
	rackFixtures       = "../../health/apps/StatefulSet/testdata/"
)

func TestHealthCountsRunningPodsAndIgnoresFinishedOnes(t *testing.T) {
	text, err := os.ReadFile(preemptedSentinels)
	require.NoError(t, err)
	for _, engine := range []string{"argocd", "flux"} {
		whole := rackwave(t, "", "health", preemptedSentinels, "--engine", engine, "-o", "json")
		assert.Zero(t, whole.status)
		assert.JSONEq(t, `[{"kind": "RedisFailover", "name": "cache", "status": "Healthy", "message": "4 of 4 pods are running"}]`, whole.stdout)

		oneFewer := strings.Replace(string(text), "phase: Succeeded", "phase: Pending", 1)
		oneFewer = strings.Replace(oneFewer, "sentinel}\n    status: {phase: Running", "sentinel}\n    status: {phase: Succeeded", 1)
		assert.Equal(t, result{1, "" +
			"KIND           NAME   STATUS       MESSAGE\n" +
			"RedisFailover  cache  Progressing  component sentinel has 2 of 3 pods running (rfs-cache-x is Pending)\n", ""},
			rackwave(t, oneFewer, "health", "-", "--engine", engine))
	}
}

func TestHealthRunsTheChosenEnginesCheck(t *testing.T) {
	lapsed := rackFixtures + "rack_hand_over_lapsed.yaml"
	assert.Equal(t, 1, rackwave(t, "", "health", lapsed).status)
	assert.Equal(t, 0, rackwave(t, "", "health", lapsed, "--engine", "flux").status, "CEL has no clock")
}

func TestHealthNamesNamespacesOnlyWhereThereAreSeveral(t *testing.T) {
	const source = `
{apiVersion: databases.spotahome.com/v1, kind: RedisFailover, metadata: {name: cache, namespace: shop}}
---
{apiVersion: v1, kind: Service, metadata: {name: cache, namespace: other}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: sentinel}, spec: {replicas: 3}}`
	one := rackwave(t, source, "health", "-", "-n", "shop")
	assert.Equal(t, 1, one.status)
	assert.Regexp(t, `Deployment +sentinel +Progressing`, one.stdout)
	assert.NotContains(t, one.stdout, "Service")
	assert.Contains(t, rackwave(t, source, "health", "-", "-n", "blog").stdout, "blog/sentinel")
}

func TestHealthRefusesBadInput(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\n"
	const wrongType = pod + "---\napiVersion: databases.spotahome.com/v1\nkind: RedisFailover\nmetadata: {name: cache}\nspec: {redis: {replicas: two}}\n"
	for _, c := range []struct{ stdin, args, want string }{
		{"", "-", "nothing to judge"},
		{pod, "-", "nothing to judge"},
		{"kind: [", "-", "line 1"},
		{wrongType, "-", "RedisFailover/cache"},
		{"", "missing.yaml", "missing.yaml"},
		{"", preemptedSentinels + " --engine helm", "choose argocd or flux"},
		{"", preemptedSentinels + " -o yaml", "choose text or json"},
	} {
		got := rackwave(t, c.stdin, append([]string{"health"}, strings.Fields(c.args)...)...)
		assert.Equal(t, 2, got.status, c.want)
		assert.Empty(t, got.stdout, c.want)
		assert.Contains(t, got.stderr, c.want)
	}
}
