package doctor

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rackwave/rackwave/internal/group"
)

// admitting passes each pod through admit, which may change or refuse it.
func admitting(admit func(pod *unstructured.Unstructured, isHook bool) error) func(*world) {
	return func(w *world) {
		w.refuses = func(o *unstructured.Unstructured) error {
			if o.GetKind() != "Pod" {
				return nil
			}
			return admit(o, o.GetLabels()[group.LabelRole] == group.RoleHook)
		}
	}
}

// injecting puts a container first in the hooks' pods and another in the members', unless its name is empty.
func injecting(intoHooks, intoMembers string) func(*world) {
	return admitting(func(pod *unstructured.Unstructured, isHook bool) error {
		name := map[bool]string{true: intoHooks, false: intoMembers}[isHook]
		containers, _, err := unstructured.NestedSlice(pod.Object, "spec", "containers")
		if name == "" {
			return err
		}
		return unstructured.SetNestedSlice(pod.Object, slices.Insert(containers, 0, any(map[string]any{"name": name})), "spec", "containers")
	})
}

func refusingPods(ofHooks bool, message string) func(*world) {
	return admitting(func(_ *unstructured.Unstructured, isHook bool) error {
		if isHook != ofHooks {
			return nil
		}
		return apierrors.NewForbidden(pods.GroupResource(), "p", errors.New(message))
	})
}

func TestARestrictionIsFoundWithWhatToSet(t *testing.T) {
	const istio, linkerd = "istio-proxy", "linkerd-proxy"
	service := func(name, spec string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: " + name + ", namespace: db}, spec: {selector: {app: a}, " + spec + "}}"
	}
	inIstio := func(change func(*world)) func(*world) { return both(injecting(istio, istio), change) }
	limited := func(limits string) func(*world) {
		return both(refusingPods(true, "maximum cpu usage per Container is 1"), inCluster("{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: db}, spec: {limits: ["+limits+"]}}"))
	}
	gated := patched(theGroup, "spec: {joinGate: {dataPath: /data}}")
	repoServer := func(user string) string {
		return "{name: repo-server, image: 'argocd:v3.2.0', securityContext: {runAsUser: " + user + "}}"
	}
	for name, c := range map[string]struct {
		change   func(*world)
		want, in string
	}{
		"a least size":    {limited("{type: Container, min: {cpu: 500m, memory: 1Gi}}"), "finding admission", "{requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: 500m, memory: 1Gi}}"},
		"a largest size":  {limited("{type: Pod, max: {cpu: 50m}}, {type: PersistentVolumeClaim, max: {storage: 1Gi}}"), "finding admission", "{requests: {cpu: 50m, memory: 128Mi}, limits: {cpu: 50m, memory: 256Mi}}"},
		"a ratio":         {limited("{type: Container, maxLimitRequestRatio: {cpu: '3', memory: 1500m}}"), "finding admission", "{requests: {cpu: 134m, memory: 171Mi}, limits: {cpu: 400m, memory: 256Mi}}"},
		"a proxy's size":  {limited("{type: Container, max: {cpu: '1'}}"), "finding admission", "sidecar.istio.io/proxyCPULimit"},
		"a quota is full": {refusingPods(true, "exceeded quota: q"), "finding admission", "leave room in the quota"},
		"a missing limit": {both(refusingPods(true, "failed quota: q: must specify limits.cpu for: hook"), patched(theGroup, "spec: {hookPod: {resources: {limits: {memory: 1Gi}}}}")),
			"finding admission", "{requests: {cpu: 100m, memory: 1Gi}, limits: {cpu: 400m, memory: 1Gi}}"},

		"a refused gate":     {both(gated, refusingPods(false, "must specify limits.cpu for: db,"+group.GateContainer)), "finding admission: namespace db refuses the join gate", "of container db"},
		"members fill quota": {both(gated, refusingPods(false, "exceeded quota")), "", ""},

		"another user":  {running("argocd-repo-server", sidecar+", "+repoServer("1001")), "finding plugin", "runAsUser: 1001"},
		"the same user": {running("argocd-repo-server", sidecar+", "+repoServer("999")), "", ""},
		"the pod's":     {patched("Deployment/argocd-repo-server", "spec: {template: {spec: {securityContext: {runAsUser: 1001}}}}"), "", ""},

		"both in Linkerd":   {injecting(linkerd, linkerd), "", ""},
		"an unknown agent":  {injecting("agent", ""), "finding mesh: namespace db adds the container agent", "native sidecar"},
		"only the members":  {injecting("", linkerd), "finding mesh: the pods of a have Linkerd's proxy", "linkerd.io/inject: enabled"},
		"nothing is dialed": {both(injecting("", linkerd), patched(theGroup, "spec: {httpCheck: null}")), "", ""},
		"hooks that opt out": {both(injecting("", linkerd), patched(theGroup, "spec: {hookPod: {annotations: {linkerd.io/inject: disabled}}}")),
			"unchecked mesh: hookPod keeps the hooks", "take that setting out"},
		"only a live member shows it": {both(refusingPods(false, "exceeded quota"), inCluster("{apiVersion: v1, kind: Pod, metadata: {name: a-0, namespace: db}, spec: {initContainers: [{name: istio-proxy}]}}")),
			"finding mesh: the pods of a have Istio's proxy", "sidecar.istio.io/inject"},

		"its own Service":      {inIstio(inGit(service("a", "clusterIP: None, ports: [{name: http, port: 80}]"))), "", ""},
		"another, for TCP":     {inIstio(inCluster(service("b", "clusterIP: None, ports: [{name: db, port: 80}]"))), "", ""},
		"another, for HTTP":    {inIstio(inCluster(service("b", "clusterIP: None, ports: [{name: http-db, port: 80}]"))), "finding mesh: Istio has no route to a single pod of a on port 80", "serviceName"},
		"one that balances":    {inIstio(inGit(service("a", "ports: [{name: http, port: 80}]"))), "finding mesh: Istio has no route", "serviceName"},
		"one without the port": {inIstio(inGit(service("a", "clusterIP: None, ports: [{port: 81}]"))), "finding mesh: Istio has no route", "serviceName"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Contains(t, onlyResult(t, group.ArgoCD, c.change, c.want).Fix, c.in)
		})
	}
}

func TestAMeshIsUncheckedForAUserWhoMayNotCreatePods(t *testing.T) {
	w := newWorld(t, group.ArgoCD)
	forbidding("create pods")(w)
	w.denies = func(user string, r right) bool { return user == "" && r.Resource == "pods" }
	report, err := w.run(group.ArgoCD)
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(report.Results, func(r Result) bool { return r.Check == "mesh" && r.Status == Unchecked }), report.Results)
}
