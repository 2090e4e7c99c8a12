package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// ArgoOptions configure an Application. By default it uses the plugin, syncs each commit
// automatically with pruning, and neither retries nor heals.
type ArgoOptions struct {
	Name        string // the default is the namespace's
	Plain       bool   // without the plugin
	Plugin      string // the name of its socket; the default is rackwave
	Manual      bool   // only Sync starts a sync
	SelfHeal    bool
	Retries     int               // of a failed automatic sync, a second apart
	SyncOptions []string          // such as ServerSideApply=true
	Parameters  []ArgoParameter   // of the plugin
	Annotations map[string]string // of the Application
}

// ArgoApp is an Argo CD Application.
type ArgoApp struct {
	// Options take effect with the next Commit, and so does Dir.
	Options ArgoOptions
	Dir     string

	env     *Env
	plans   *PlanCheck
	name    string
	written int // the version of the last write, which the cache must have reached
}

// Argo is Deploy with Argo CD's own options.
func (e *Env) Argo(dir string, options ArgoOptions) *ArgoApp {
	a := &ArgoApp{Options: options, Dir: dir, env: e, plans: e.PlanCheck(), name: cmp.Or(options.Name, e.Namespace)}
	e.T.Cleanup(func() {
		if app, err := a.cached(); err == nil {
			e.OnFailure(app.Status.String)
		}
		_ = a.client().Delete(context.Background(), a.name, metav1.DeleteOptions{})
	})
	return a
}

func (a *ArgoApp) client() dynamic.ResourceInterface {
	return a.env.Dynamic.Resource(applications).Namespace(ArgoNamespace)
}

const refreshAnnotation = "argocd.argoproj.io/refresh"

// Commit implements App. It returns once Argo CD has compared the commit with the cluster.
func (a *ArgoApp) Commit(message string) string {
	a.env.T.Helper()
	a.predict()
	revision := a.env.Repo.Commit(message)
	a.Update()
	return revision
}

// Update makes Options and Dir take effect without a commit.
func (a *ArgoApp) Update() {
	a.env.T.Helper()
	a.write(types.ApplyPatchType, a.manifest())
	a.awaitRefresh()
}

func (a *ArgoApp) manifest() argoApplication {
	var app argoApplication
	app.APIVersion, app.Kind = applications.GroupVersion().String(), "Application"
	app.Name, app.Annotations = a.name, map[string]string{refreshAnnotation: "normal"}
	maps.Copy(app.Annotations, a.Options.Annotations)
	app.Spec.Project = "default"
	// Argo CD 2.14 reuses its diffs only for a cluster that is given by name, which saves it much CPU time.
	app.Spec.Destination.Name, app.Spec.Destination.Namespace = "in-cluster", a.env.Namespace
	app.Spec.Source = argoSource{RepoURL: "file://" + a.env.Repo.Dir, Path: a.Dir, TargetRevision: Branch}
	if !a.Options.Plain {
		app.Spec.Source.Plugin = &argoPlugin{Name: cmp.Or(a.Options.Plugin, "rackwave"), Parameters: a.Options.Parameters}
	}
	policy := &app.Spec.SyncPolicy
	policy.SyncOptions, policy.Retry.Limit = a.syncOptions(), a.Options.Retries
	policy.Retry.Backoff.Duration, policy.Retry.Backoff.Factor = "1s", 1
	if !a.Options.Manual {
		policy.Automated = &argoAutomated{Prune: true, SelfHeal: a.Options.SelfHeal}
	}
	return app
}

// syncOptions turns off a validation that takes a fifth of Argo CD's CPU time and refuses nothing:
// it parses the API's schema for each object, only to learn that it should leave the check to the server.
func (a *ArgoApp) syncOptions() []string {
	if a.env.stock {
		return a.Options.SyncOptions
	}
	return append([]string{"Validate=false"}, a.Options.SyncOptions...)
}

// Patch sends a JSON merge patch to the Application.
func (a *ArgoApp) Patch(patch string) {
	a.env.T.Helper()
	a.write(types.MergePatchType, json.RawMessage(patch))
}

func (a *ArgoApp) write(kind types.PatchType, patch any) {
	a.env.T.Helper()
	body, err := json.Marshal(patch)
	require.NoError(a.env.T, err)
	options := metav1.PatchOptions{FieldManager: "lab"}
	if kind == types.ApplyPatchType {
		options.Force = new(true)
	}
	app, err := a.client().Patch(a.env.T.Context(), a.name, kind, body, options)
	require.NoError(a.env.T, err)
	a.written = version(app)
}

// Refresh has Argo CD compare the newest commit with the cluster, and returns the result.
func (a *ArgoApp) Refresh() ArgoStatus {
	a.env.T.Helper()
	a.Patch(fmt.Sprintf(`{"metadata":{"annotations":{%q:"normal"}}}`, refreshAnnotation))
	return a.awaitRefresh()
}

func (a *ArgoApp) awaitRefresh() ArgoStatus {
	a.env.T.Helper()
	return a.await("a refresh", func(app *argoApplication) bool { return app.Annotations[refreshAnnotation] == "" }).Status
}

// Await implements App. A commit that needs no sync succeeds, and one that cannot be rendered fails.
func (a *ArgoApp) Await(revision string) (outcome Outcome) {
	a.env.T.Helper()
	a.await("the outcome of "+revision, func(app *argoApplication) bool {
		status := app.Status
		switch {
		case app.busy():
			return false
		case status.Errors() != "":
			outcome = Outcome{Revision: revision, Message: status.Errors()}
		case status.OperationState.SyncResult.Revision == revision:
			outcome = a.outcome(status)
		case status.Sync.Revision == revision && status.Sync.Status == "Synced":
			outcome = Outcome{Revision: revision, Succeeded: true, Message: "nothing to sync"}
		}
		return outcome.Revision != ""
	})
	return outcome
}

// Push implements App. If the Application is Manual, it starts the sync too.
func (a *ArgoApp) Push(message string) Outcome {
	a.env.T.Helper()
	revision := a.Commit(message)
	if a.Options.Manual {
		return a.Sync()
	}
	return a.Await(revision)
}

// Sync implements App.
func (a *ArgoApp) Sync() Outcome {
	a.env.T.Helper()
	a.StartSync()
	return a.AwaitSync()
}

// StartSync starts a sync of the newest commit, once no other is running. If resources are named, it
// is a selective sync of those, which runs no hooks.
func (a *ArgoApp) StartSync(only ...ArgoResource) {
	a.env.T.Helper()
	a.await("the sync to end", func(app *argoApplication) bool { return !app.busy() })
	if len(only) == 0 {
		a.predict()
	}
	var request struct {
		Operation argoOperation `json:"operation"`
		Status    struct {
			OperationState *struct{} `json:"operationState"`
		} `json:"status"`
	}
	request.Operation.Sync = argoSync{Revision: a.env.Repo.Head(), Prune: true, SyncOptions: a.syncOptions(), Resources: only}
	a.write(types.MergePatchType, request)
}

// AwaitSync waits until no sync is running, and returns how the last one ended.
func (a *ArgoApp) AwaitSync() Outcome {
	a.env.T.Helper()
	return a.outcome(a.await("the sync to end", func(app *argoApplication) bool { return !app.busy() }).Status)
}

// outcome refreshes first after a failure, since the racks' messages lag behind the end of the sync.
func (a *ArgoApp) outcome(status ArgoStatus) Outcome {
	a.env.T.Helper()
	if status.OperationState.Phase == "Failed" {
		status.Resources = a.Refresh().Resources
	}
	outcome := status.outcome()
	if selective := len(status.OperationState.Operation.Sync.Resources) > 0; !selective {
		assert.NoError(a.env.T, a.plans.Check(outcome))
	}
	return outcome
}

// Terminate ends the running sync, as `argocd app terminate-op` does.
func (a *ArgoApp) Terminate() Outcome {
	a.env.T.Helper()
	started := a.Status().OperationState.StartedAt
	// The controller writes the phase without a precondition, and so can overwrite the request.
	for overwritten := true; overwritten; {
		a.Patch(`{"status":{"operationState":{"phase":"Terminating"}}}`)
		state := a.AwaitStatus("the termination", func(s ArgoStatus) bool { return s.OperationState.Phase != "Terminating" }).OperationState
		overwritten = state.Phase == "Running" && state.StartedAt.Equal(&started)
	}
	return a.AwaitSync()
}

// Status returns what Argo CD says of the Application now.
func (a *ArgoApp) Status() ArgoStatus {
	a.env.T.Helper()
	return a.AwaitStatus("a status", func(ArgoStatus) bool { return true })
}

// AwaitStatus waits until the Application's status meets a condition, and returns it.
func (a *ArgoApp) AwaitStatus(what string, condition func(ArgoStatus) bool) ArgoStatus {
	a.env.T.Helper()
	return a.await(what, func(app *argoApplication) bool { return condition(app.Status) }).Status
}

// AwaitHealth waits until the Application has a health status, such as Healthy or Degraded.
func (a *ArgoApp) AwaitHealth(health string) ArgoStatus {
	a.env.T.Helper()
	return a.AwaitStatus("health "+health, func(s ArgoStatus) bool { return s.Health.Status == health })
}

func (a *ArgoApp) await(what string, condition func(*argoApplication) bool) (app *argoApplication) {
	a.env.T.Helper()
	a.env.Await(what, func() (err error) {
		if app, err = a.cached(); err == nil && (version(app) < a.written || !condition(app)) {
			return errors.New(app.Status.OperationState.Message)
		}
		return err
	})
	return app
}

func (a *ArgoApp) cached() (*argoApplication, error) {
	object, err := a.env.Engine.(*ArgoCD).apps.Get(a.name)
	if err != nil {
		return nil, err
	}
	var app argoApplication
	return &app, runtime.DefaultUnstructuredConverter.FromUnstructured(object.(*unstructured.Unstructured).Object, &app)
}
