package doctor

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rackwave/rackwave/internal/cli/follow"
	"github.com/rackwave/rackwave/internal/group"
	"github.com/rackwave/rackwave/internal/steps"
)

func TestEachCheckPassesInASoundCluster(t *testing.T) {
	common := []string{"versions", "guard", "sync-options", "permissions", "image", "admission", "secrets"}
	for engine, want := range map[group.Engine][]string{group.ArgoCD: append(common, "plugin", "health-checks"), group.Flux: common, group.Helm: common} {
		report, err := newWorld(t, engine).run(engine)
		require.NoError(t, err)
		var passed []string
		for _, result := range report.Results {
			assert.Equal(t, OK, result.Status, "%s: %v", engine, result)
			passed = append(passed, result.Check)
		}
		assert.ElementsMatch(t, want, slices.Compact(passed), engine)
	}
}

func patched(ref, patch string) func(*world) { return func(w *world) { w.patch(ref, patch) } }

func without(refs ...string) func(*world) { return func(w *world) { w.remove(refs...) } }

func inCluster(text string) func(*world) {
	return func(w *world) { w.cluster = append(w.cluster, parse(w.t, text)...) }
}

func inGit(text string) func(*world) {
	return func(w *world) { w.git = append(w.git, parse(w.t, text)...) }
}

func forbidding(requests ...string) func(*world) { return func(w *world) { w.forbidden = requests } }

func both(changes ...func(*world)) func(*world) {
	return func(w *world) {
		for _, change := range changes {
			change(w)
		}
	}
}

func running(deployment, containers string) func(*world) {
	return patched("Deployment/"+deployment, "spec: {template: {spec: {containers: ["+containers+"]}}}")
}

// denying has RBAC refuse an account what matches.
func denying(account string, matches func(right) bool) func(*world) {
	return func(w *world) {
		w.denies = func(user string, r right) bool {
			return user == "system:serviceaccount:"+account && (r.Verb == "*" || matches(r))
		}
	}
}

func refusing(kind string, err error) func(*world) {
	return func(w *world) {
		w.refuses = func(o *unstructured.Unstructured) error {
			if o.GetKind() == kind {
				return err
			}
			return nil
		}
	}
}

const (
	application = "Application/store"
	theGroup    = "RolloutGroup/store"
	parameters  = "ConfigMap/argocd-cmd-params-cm"
	sidecar     = "{name: rackwave, env: [{name: RACKWAVE_IMAGE, value: '" + image + "'}]}"
	healthKey   = "resource.customizations.health.apps_StatefulSet"
)

func TestEachCheckFindsItsFault(t *testing.T) {
	const argo, chain, release = group.ArgoCD, group.Flux, group.Helm
	anything := func(right) bool { return true }
	evictions := func(r right) bool { return r.Subresource == "eviction" }
	noGuard := without("ValidatingAdmissionPolicy/rackwave-scale")
	serverSide := patched(parameters, "data: {controller.diff.server.side: 'true'}")
	noSecret := without("Secret/login")
	privateSidecar := both(patched("Deployment/argocd-repo-server", "spec: {template: {spec: {imagePullSecrets: [{name: pull}]}}}"),
		// {"auths":{"registry.example.com":{"password":"hunter2"}}}
		inCluster("{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: argocd}, data: {.dockerconfigjson: eyJhdXRocyI6eyJyZWdpc3RyeS5leGFtcGxlLmNvbSI6eyJwYXNzd29yZCI6Imh1bnRlcjIifX19}}"))
	ownPullSecret := patched(theGroup, "spec: {hookPod: {imagePullSecrets: [{name: pull}]}}")
	twoEngines := both(inCluster("{apiVersion: apps/v1, kind: Deployment, metadata: {name: r, namespace: other, labels: {app.kubernetes.io/component: kustomize-controller}}}"),
		patched("Deployment/kustomize-controller", "metadata: {namespace: flux}"))

	// Each change must lead to exactly the one result that starts as want does, or to none where want is empty.
	for name, c := range map[string]struct {
		engine group.Engine
		change func(*world)
		want   string
	}{
		"a source that is refused": {argo, patched(theGroup, "spec: {racks: [z]}"), "finding source: Application store cannot be rendered"},

		"Kubernetes without the guard's API": {argo, func(w *world) { w.kubernetes = "v1.29.3" }, "finding versions: Kubernetes 1.29.3 is too old for the guard"},
		"the same with guard: false":         {argo, both(func(w *world) { w.kubernetes = "v1.29.3" }, noGuard, patched(theGroup, "spec: {guard: false}")), ""},
		"Kubernetes too old for any hook":    {chain, func(w *world) { w.kubernetes = "v1.26.0" }, "finding versions: Kubernetes 1.26.0 is too old for the hooks"},
		"no Argo CD":                         {argo, without("Deployment/argocd-repo-server"), "finding versions: Argo CD was not found"},
		"an old Argo CD":                     {argo, running("argocd-repo-server", sidecar+", {name: repo-server, image: 'argocd:v2.12.0@sha256:0'}"), "finding versions: Argo CD 2.12.0 is too old"},
		"an image without a version":         {release, running("helm-controller", "{name: manager, image: 'mirror:5000/helm-controller'}"), "unchecked versions: the image mirror:5000/helm-controller"},
		"an old kustomize-controller":        {chain, running("kustomize-controller", "{name: manager, image: 'k:v1.4.0'}"), "finding versions: kustomize-controller 1.4.0 is too old"},
		"one that does not prune":            {chain, running("kustomize-controller", "{name: manager, image: 'k:v1.8.4'}"), "finding versions: kustomize-controller 1.8.4 does not prune"},
		"the first that prunes again":        {chain, running("kustomize-controller", "{name: manager, image: 'k:v1.8.5'}"), ""},
		"an old helm-controller":             {release, running("helm-controller", "{name: manager, image: 'h:v1.4.5'}"), "finding versions: helm-controller 1.4.5 is too old"},
		"hooks of another release":           {argo, func(w *world) { w.options.Release = "v2.0.0" }, "finding versions: the hooks run " + image},
		"an engine in an unusual namespace":  {chain, patched("Deployment/kustomize-controller", "metadata: {namespace: flux}"), ""},
		"two engines, one of them named":     {chain, both(twoEngines, func(w *world) { w.options.EngineNamespace = "flux" }), ""},

		"no sidecar":                  {argo, running("argocd-repo-server", "{name: argocd-repo-server, image: 'argocd:v3.2.0'}"), "finding plugin: Deployment argocd/argocd-repo-server has no sidecar"},
		"a sidecar that never starts": {argo, patched("Deployment/argocd-repo-server", "status: {replicas: 2}"), "finding plugin: Deployment argocd/argocd-repo-server has the plugin's sidecar, but"},
		"a source without the plugin": {argo, func(w *world) { w.unmanaged = true }, "finding plugin: Application store does not name the plugin"},
		"no health check":             {argo, patched("ConfigMap/argocd-cm", "data: {"+healthKey+": null}"), "finding health-checks: ConfigMap argocd/argocd-cm has no health check for StatefulSet"},
		"another health check":        {argo, patched("ConfigMap/argocd-cm", "data: {"+healthKey+": return 1}"), "finding health-checks: the health check for StatefulSet"},
		"none for a kind not in use":  {argo, patched("ConfigMap/argocd-cm", "data: {resource.customizations.health.apps_Deployment: null}"), ""},

		"a policy is missing":    {chain, noGuard, "finding guard: the cluster lacks these policies of the guard, so prepare would refuse every sync: rackwave-scale"},
		"an outdated policy":     {release, patched("ValidatingAdmissionPolicy/rackwave-racks", "spec: {validations: [{expression: 'true'}]}"), "finding guard: these policies of the guard are not this release's: rackwave-racks"},
		"a binding that warns":   {argo, patched("ValidatingAdmissionPolicyBinding/rackwave-owner", "spec: {validationActions: [Warn]}"), "finding guard: no binding enforces"},
		"a namespace left out":   {argo, patched("ValidatingAdmissionPolicyBinding/rackwave-owner", "spec: {matchResources: {namespaceSelector: {matchLabels: {a: b}}}}"), "finding guard: no binding enforces"},
		"a tenant without guard": {chain, forbidding("list validatingadmissionpolicies"), "finding guard: the guard is not in force in namespace db"},
		"a tenant with it":       {chain, both(forbidding("list validatingadmissionpolicies"), func(w *world) { w.guardAnswers = true }), ""},
		"a reader":               {chain, forbidding("list validatingadmissionpolicies", "patch configmaps"), "unchecked guard"},

		"Replace":                   {argo, patched(application, "spec: {syncPolicy: {syncOptions: [Replace=true]}}"), "finding sync-options: Application store has the sync option Replace=true"},
		"Force":                     {argo, patched(application, "spec: {syncPolicy: {syncOptions: [Force=true]}}"), "finding sync-options: Application store has the sync option Force=true"},
		"the default retries":       {argo, patched(application, "spec: {syncPolicy: {retry: null}}"), "finding sync-options: Application store retries"},
		"endless retries":           {argo, patched(application, "spec: {syncPolicy: {retry: {limit: -1}}}"), "finding sync-options: Application store retries"},
		"retries that refresh":      {argo, patched(application, "spec: {syncPolicy: {retry: {limit: 5, refresh: true}}}"), ""},
		"syncs by hand":             {argo, patched(application, "spec: {syncPolicy: null}"), ""},
		"no pruning where it needs": {argo, both(patched(application, "spec: {syncPolicy: {automated: {prune: false}}}"), patched(theGroup, "spec: {retire: [old]}")), "finding sync-options: Application store does not prune"},
		"a server-side diff":        {argo, patched(application, "metadata: {annotations: {"+compareOptions+": ServerSideDiff=true}}"), "finding sync-options: Application store asks for a server-side diff"},
		"the same for everyone":     {argo, serverSide, "finding sync-options: Application store gets the server-side diff"},
		"but not for this one":      {argo, both(serverSide, patched(application, "metadata: {annotations: {"+compareOptions+": ServerSideDiff=false}}")), ""},
		"a short sync timeout":      {argo, patched(parameters, "data: {controller.sync.timeout.seconds: '600'}"), "finding sync-options: ConfigMap argocd/argocd-cmd-params-cm ends every sync after 600 s"},
		"a long one":                {argo, patched(parameters, "data: {controller.sync.timeout.seconds: '86400'}"), ""},
		"no Application":            {argo, func(w *world) { w.bare = true }, "unchecked sync-options: the source came without its Application"},
		"a parent that keeps steps": {chain, patched("Kustomization/parent", "spec: {prune: false}"), "finding sync-options: Kustomization flux-system/parent, which applies the chain store, does not prune"},
		"a parent that waits":       {chain, patched("Kustomization/parent", "spec: {wait: true}"), "finding sync-options: Kustomization flux-system/parent, which applies the chain store, waits"},
		"a parent that moves steps": {chain, patched("Kustomization/parent", "spec: {targetNamespace: apps}"), "finding sync-options: Kustomization flux-system/parent, which applies the chain store, would move"},
		"no parent":                 {chain, without("Kustomization/parent", "Kustomization/root"), "unchecked sync-options: no Kustomization in the cluster"},
		"a parent that a step names": {chain, both(patched("Kustomization/root", "spec: {prune: true}"), inCluster(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: store-base,
			namespace: flux-system, labels: {rackwave.io/role: step, kustomize.toolkit.fluxcd.io/name: root, kustomize.toolkit.fluxcd.io/namespace: flux-system}}}`)), "finding sync-options: Kustomization flux-system/root"},
		"no failing fast":  {chain, running("kustomize-controller", "{name: manager, image: 'k:v1.9.6', args: ['--feature-gates=A=true,DisableFailFastBehavior=true']}"), "finding sync-options: Deployment flux-system/kustomize-controller has the feature gate"},
		"Helm's rollbacks": {release, func(w *world) { w.afterAdoption = "spec: {upgrade: {strategy: null}}" }, "finding sync-options: test:9: HelmRelease/store: with this spec.upgrade.strategy"},

		"no project":                 {argo, without("AppProject/default"), "finding permissions: Application store is in the AppProject default"},
		"a project's blacklist":      {argo, patched("AppProject/default", "spec: {namespaceResourceBlacklist: [{group: rbac.*, kind: '*'}]}"), "finding permissions: AppProject default does not admit kinds that the hooks need: Role.rbac"},
		"a project's whitelist":      {argo, patched("AppProject/default", "spec: {namespaceResourceWhitelist: [{group: '', kind: '*'}, {group: '*', kind: Role*}]}"), "finding permissions: AppProject default does not admit kinds that the hooks need: Job.batch"},
		"Argo CD may not run Jobs":   {argo, denying("argocd:argocd-application-controller", func(r right) bool { return r.Resource == "jobs" && r.Verb == "create" }), "finding permissions: ServiceAccount argocd/argocd-application-controller cannot set up the hooks of group store in namespace db: it may not create jobs"},
		"Argo CD impersonates":       {argo, patched("ConfigMap/argocd-cm", "data: {application.sync.impersonation.enabled: 'true'}"), "unchecked permissions"},
		"a right it cannot grant":    {release, denying("flux-system:helm-controller", func(r right) bool { return evictions(r) || r.Verb == "escalate" }), "finding permissions: ServiceAccount flux-system/helm-controller cannot set up the hooks of group store in namespace db: it may not create pods/eviction"},
		"unless it may escalate":     {release, denying("flux-system:helm-controller", evictions), ""},
		"a tenant's account":         {chain, both(patched("Kustomization/store", "spec: {serviceAccountName: team}"), denying("flux-system:team", anything)), "finding permissions: ServiceAccount flux-system/team"},
		"the controller's default":   {release, both(running("helm-controller", "{name: manager, image: 'h:v1.6.3', args: [--default-service-account, locked]}"), denying("db:locked", anything)), "finding permissions: ServiceAccount db/locked"},
		"no right to review another": {chain, forbidding("create localsubjectaccessreviews"), "unchecked permissions"},

		"the unpublished image":     {chain, func(w *world) { w.image = "" }, "finding image: the hooks' image rackwave:dev names no registry"},
		"but loaded into the nodes": {chain, both(func(w *world) { w.image = "" }, patched("Node/one", "status: {images: [{names: ['docker.io/library/rackwave:dev']}]}")), ""},
		"an image that no node has": {argo, without("Node/one"), "unchecked image: no node is known to have pulled the hooks' image " + image},
		"a missing pull secret":     {release, ownPullSecret, "finding image: group store pulls the hooks' image with the Secret db/pull"},
		"only Argo CD has one":      {argo, privateSidecar, "finding image: Argo CD pulls from registry.example.com with the Secret pull"},
		"the hooks have their own":  {argo, both(privateSidecar, ownPullSecret, inGit("{apiVersion: v1, kind: Secret, metadata: {name: pull}}")), ""},
		"a hook that cannot pull it": {chain, inCluster(`{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: db, labels: {rackwave.io/group: store, rackwave.io/role: hook}}, spec: {containers: [{image: '` + image + `'}]},
			status: {containerStatuses: [{name: hook, state: {waiting: {reason: ImagePullBackOff}}}]}}`), "finding image: the hooks' image " + image + " cannot be pulled"},

		"a refused pod":         {argo, refusing("Pod", apierrors.NewForbidden(pods.GroupResource(), "p", errors.New("exceeded quota"))), "finding admission: namespace db refuses the Pod"},
		"a webhook's refusal":   {release, refusing("Job", errors.New(`admission webhook "w" denied the request`)), "finding admission: namespace db refuses the Job"},
		"an object that exists": {chain, refusing("ConfigMap", apierrors.NewAlreadyExists(configMaps.GroupResource(), "plan")), ""},
		"no right to try": {chain, func(w *world) {
			w.denies = func(user string, r right) bool { return user == "" && r.Resource == "pods" }
		}, "unchecked admission: you may not create these in namespace db, even as a dry run: Pod"},
		"no namespace":             {chain, without("Namespace/db"), "finding admission: there is no namespace db"},
		"one that the sync brings": {argo, both(without("Namespace/db"), patched(application, "spec: {syncPolicy: {syncOptions: [CreateNamespace=true]}}")), "unchecked admission: the sync will create namespace db"},

		"no Secret":                 {release, noSecret, "finding secrets: group store reads the key password of Secret db/login, and neither"},
		"another key":               {chain, patched("Secret/login", "data: {password: null, pass: aHVudGVyMg==}"), "finding secrets: group store reads the key password of Secret db/login, which has only: pass"},
		"a Secret in the source":    {argo, both(noSecret, inGit("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}")), ""},
		"the same in a chain":       {chain, both(noSecret, inGit("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}")), ""},
		"one still to be made":      {argo, both(noSecret, inGit("{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: e}, spec: {target: {name: login}}}")), "unchecked secrets: the key password of Secret db/login is still to be made from ExternalSecret/e"},
		"no right to read a Secret": {argo, forbidding("get secrets"), "unchecked secrets"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onlyResult(t, c.engine, c.change, c.want)
		})
	}
}

// onlyResult checks that a change leaves one result that is not OK, which starts as wanted, or none if nothing is wanted.
func onlyResult(t *testing.T, engine group.Engine, change func(*world), want string) Result {
	t.Helper()
	w := newWorld(t, engine)
	change(w)
	report, err := w.run(engine)
	require.NoError(t, err)
	results := slices.DeleteFunc(report.Results, func(r Result) bool { return r.Status == OK })
	if want == "" {
		assert.Empty(t, results)
		return Result{}
	}
	require.Len(t, results, 1)
	got := string(results[0].Status) + " " + results[0].Check + ": " + results[0].Message
	assert.True(t, strings.HasPrefix(got, want), got)
	assert.NotEmpty(t, results[0].Fix)
	assert.Equal(t, results[0].Status == Finding, report.Findings == 1)
	return results[0]
}

func TestAnApplicationForAnotherClusterIsCheckedOnlyThere(t *testing.T) {
	spoke := newWorld(t, group.ArgoCD)
	spoke.patch(application, "spec: {destination: {server: null, name: spoke}}")
	_, err := spoke.run(group.ArgoCD)
	require.ErrorContains(t, err, "--engine-context")

	hub := newWorld(t, group.ArgoCD)
	hub.remove("Secret/login")
	spoke.remove("Deployment/argocd-repo-server")
	spoke.options.EngineCluster = hub.connect()
	report, err := spoke.run(group.ArgoCD)
	require.NoError(t, err)
	assert.Zero(t, report.Findings, report.Text())
	assert.Contains(t, report.Text(), "the engine has credentials of its own")

	spoke.patch(application, "spec: {destination: {name: in-cluster}}")
	report, err = spoke.run(group.ArgoCD)
	require.NoError(t, err)
	assert.Contains(t, report.Text(), "FINDING    secrets")
}

func TestAClusterThatDoesNotAnswerIsAnErrorAndNoPass(t *testing.T) {
	w := newWorld(t, group.Flux)
	refusing("Job", errors.New("connection refused"))(w)
	_, err := w.run(group.Flux)
	assert.ErrorContains(t, err, "checking admission: connection refused")
}

func TestASourceWithoutAGroupIsRefused(t *testing.T) {
	_, err := Targets(t.Context(), "apps", &follow.Source{Objects: parse(t, "{apiVersion: v1, kind: Service, metadata: {name: a}}")}, steps.Options{})
	assert.ErrorContains(t, err, "apps holds no RolloutGroup")
}
