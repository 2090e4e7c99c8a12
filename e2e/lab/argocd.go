package lab

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/rackwave/rackwave/e2e/lab/tools"
)

// ArgoNamespace holds Argo CD's settings and Applications.
const ArgoNamespace = "argocd"

//go:embed argocd.yaml
var argoObjects []byte

var applications = schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "applications"}

// ArgoCD is the Engine that runs Argo CD's controller, repo server and plugin server, with the plugin
// and the settings that Rackwave ships.
type ArgoCD struct {
	// ApplicationSets runs their controller too.
	ApplicationSets bool

	dir  string
	apps cache.GenericNamespaceLister
}

// Install implements Engine.
func (a *ArgoCD) Install() (err error) {
	a.dir, err = tools.ArgoCD()
	return err
}

// Start implements Engine.
func (a *ArgoCD) Start(ctx context.Context, c *Cluster) error {
	if err := errors.Join(a.startServers(c), a.configure(c), AwaitPort(ctx, "the repo server", "8081")); err != nil {
		return err
	}
	err := AwaitStart(ctx, "the plugin server", func(context.Context) error {
		_, err := os.Stat(c.path("argocd/rackwave.sock"))
		return err
	})
	if err != nil {
		return err
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(c.Dynamic, applications, ArgoNamespace, 0, cache.Indexers{}, nil)
	a.apps = informer.Lister().ByNamespace(ArgoNamespace)
	go informer.Informer().RunWithContext(ctx)
	if a.ApplicationSets {
		if err := a.startSetController(c); err != nil {
			return err
		}
	}
	controller, err := a.run(c, "application-controller", "--redis=127.0.0.1:6379", "--redis-compress=none", "--namespace="+ArgoNamespace,
		"--repo-server=127.0.0.1:8081", "--repo-server-plaintext", "--repo-server-timeout-seconds=180",
		"--repo-error-grace-period-seconds=0", "--persist-resource-health", "--app-resync-jitter=0",
		"--app-resync=30")
	if err != nil {
		return err
	}
	// It fails a sync if a health check takes a second by the clock, so it must not queue behind the JVMs.
	return c.favour(controller)
}

func (a *ArgoCD) startServers(c *Cluster) error {
	if err := os.Mkdir(c.path("argocd"), 0o755); err != nil {
		return err
	}
	_, redisErr := c.Daemon("redis", nil, "redis-server", "--bind", "127.0.0.1", "--save", "")
	_, pluginErr := a.run(c, "cmp-server", "--config-dir-path="+filepath.Join(tools.Checkout(), "plugin"))
	flags := []string{"--address=127.0.0.1", "--metrics-address=127.0.0.1", "--disable-tls", "--redis=127.0.0.1:6379", "--redis-compress=none"}
	if tools.ArgoCDMajor() == "3" {
		flags = append(flags, "--client-ca-path=") // Its default is refused together with --disable-tls.
	}
	_, repoErr := a.run(c, "repo-server", flags...)
	return errors.Join(redisErr, pluginErr, repoErr)
}

func (a *ArgoCD) startSetController(c *Cluster) error {
	if err := c.ApplyCRDs(filepath.Join(a.dir, "crds/applicationset-crd.yaml")); err != nil {
		return err
	}
	_, err := a.run(c, "applicationset-controller", "--namespace="+ArgoNamespace, "--argocd-repo-server=127.0.0.1:8081",
		"--repo-server-plaintext", "--metrics-addr=0", "--probe-addr=0", "--webhook-addr=127.0.0.1:7000")
	return err
}

func (a *ArgoCD) configure(c *Cluster) error {
	if err := c.ApplyCRDs(filepath.Join(a.dir, "crds/application-crd.yaml"), filepath.Join(a.dir, "crds/appproject-crd.yaml")); err != nil {
		return err
	}
	if err := os.WriteFile(c.path("argocd.yaml"), argoObjects, 0o644); err != nil {
		return err
	}
	if _, err := tools.Run(c.Dir, "kubectl", "create", "--validate=false", "--filename=argocd.yaml"); err != nil {
		return err
	}
	settings, err := tools.Run("", "rackwave", "install", "argocd", "--format=settings")
	if err != nil {
		return err
	}
	_, err = tools.Run("", "kubectl", "patch", "configmap", "argocd-cm", "--namespace", ArgoNamespace, "--type=merge", "--patch", settings)
	return err
}

func (a *ArgoCD) run(c *Cluster, component string, args ...string) (*exec.Cmd, error) {
	scratch := c.path("argocd")
	env := []string{
		"ARGOCD_BINARY_NAME=argocd-" + component, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false",
		"ARGOCD_PLUGINSOCKFILEPATH=" + scratch, "ARGOCD_TLS_DATA_PATH=" + scratch, "ARGOCD_SSH_DATA_PATH=" + scratch,
		"ARGOCD_CMP_WORKDIR=" + c.path("tmp"), "PATH=" + os.Getenv("PATH") + ":" + filepath.Join(a.dir, "bin"),
	}
	if !c.stock {
		// Instead of pausing after each wave, it takes half a second's events in one comparison.
		env = append(env, "ARGOCD_SYNC_WAVE_DELAY=0", "WORKQUEUE_BASE_DELAY_NS=500000000")
	}
	return c.Daemon("argocd-"+component, env, filepath.Join(a.dir, "bin", "argocd"), args...)
}

// Deploy implements Engine.
func (a *ArgoCD) Deploy(env *Env, dir string) App { return env.Argo(dir, ArgoOptions{}) }

// DeployPlain implements Engine.
func (a *ArgoCD) DeployPlain(env *Env, dir string) App {
	return env.Argo(dir, ArgoOptions{Plain: true})
}
