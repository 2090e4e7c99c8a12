package tools

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Checkout returns the root folder of this repository.
func Checkout() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Kubernetes installs etcd, the control plane, kubectl, helm, kustomize and Redis.
func Kubernetes() (string, error) {
	return Conda("kubernetes", "1.34.3", "etcd=3.4", "kubernetes-server=1.34.3", "kubernetes-client=1.34.3",
		"kubernetes-helm=4.2", "kustomize=5.8", "redis-server=8")
}

// OpenSearch installs OpenSearch, whose home is libexec/opensearch, and its JVM.
func OpenSearch() (string, error) {
	return Conda("opensearch", "3.5.0", "opensearch=3.5.0")
}

// Prometheus installs bin/prometheus.
func Prometheus() (string, error) {
	return Conda("prometheus", "2.34.0", "prometheus=2.34.0")
}

// Linter installs golangci-lint.
func Linter() (string, error) {
	return Conda("golangci-lint", "2.12.2", "golangci-lint=2.12.2")
}

// ArgoCDMajor returns the major version of Argo CD that the variable ARGOCD names. The default is 2.
func ArgoCDMajor() string { return cmp.Or(os.Getenv("ARGOCD"), "2") }

// ArgoCD builds bin/argocd, of the version that ArgoCDMajor returns.
func ArgoCD() (string, error) {
	major := ArgoCDMajor()
	dir, known := map[string]string{"2": "e2e/argocd", "3": "e2e/argocd3"}[major]
	if !known {
		return "", fmt.Errorf("ARGOCD is %q: the lab has Argo CD 2 and 3", major)
	}
	module := "github.com/argoproj/argo-cd/v" + major
	return GoTool{Name: "argocd", Dir: dir, Module: module, Package: module + "/cmd", CRDs: "manifests/crds", Script: "hack/git-verify-wrapper.sh"}.Install()
}

// Flux builds bin/kustomize-controller.
func Flux() (string, error) {
	const module = "github.com/fluxcd/kustomize-controller"
	return GoTool{Name: "kustomize-controller", Dir: "e2e/flux", Module: module, Package: module, CRDs: "config/crd/bases"}.Install()
}

// HelmController builds bin/helm-controller. One module pins both of Flux's controllers, so they share what is compiled.
func HelmController() (string, error) {
	const module = "github.com/fluxcd/helm-controller"
	return GoTool{Name: "helm-controller", Dir: "e2e/flux", Module: module, Package: module, CRDs: "config/crd/bases"}.Install()
}

// Released builds the rackwave of the last release from this checkout's history, and returns the program's path.
func Released() (string, error) {
	const commit = "888e190"
	dir, err := Once("rackwave", commit, func(dir string) error {
		source, err := os.MkdirTemp("", "rackwave-release-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(source)
		if _, err := Run(Checkout(), "git", "archive", "--output", filepath.Join(source, "source.tar"), commit); err != nil {
			return err
		}
		if _, err := Run(source, "tar", "xf", "source.tar"); err != nil {
			return err
		}
		_, err = Run(source, "go", "build", "-ldflags=-s -w", "-o", filepath.Join(dir, "bin", "rackwave"), "./cmd/rackwave")
		return err
	})
	return filepath.Join(dir, "bin", "rackwave"), err
}

// Build builds a command of this checkout, such as "cmd/rackwave", and returns the program's path.
// The path is stable, so that Go links the program again only when it has changed.
func Build(command string) (string, error) {
	program := Built(filepath.Base(command))
	if err := os.MkdirAll(filepath.Dir(program), 0o755); err != nil {
		return "", err
	}
	return program, locked(program, func() error {
		_, err := Run(filepath.Join(Checkout(), command), "go", "build", "-ldflags=-s -w", "-o", program, ".")
		return err
	})
}

// Built returns where Build puts a program.
func Built(program string) string { return filepath.Join(Checkout(), "bin", "lab", program) }
