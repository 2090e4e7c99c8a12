// Command tool installs the named programs, unless they are cached, and prints their paths.
package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/rackwave/rackwave/e2e/lab/tools"
)

var installers = map[string]func() (string, error){
	"argocd":               tools.ArgoCD,
	"elastic-operator":     tools.ECK,
	"golangci-lint":        tools.Linter,
	"helm":                 tools.Kubernetes,
	"helm-controller":      tools.HelmController,
	"kubectl":              tools.Kubernetes,
	"kustomize":            tools.Kubernetes,
	"kustomize-controller": tools.Flux,
	"mongod":               tools.MongoDB,
	"nats-server":          tools.NATS,
	"opensearch":           tools.OpenSearch,
	"prometheus":           tools.Prometheus,
	"vault":                tools.Vault,
}

func main() {
	for _, name := range os.Args[1:] {
		if err := install(name); err != nil {
			fmt.Fprintln(os.Stderr, "tool:", err)
			os.Exit(2)
		}
	}
}

func install(name string) error {
	installer, ok := installers[name]
	if !ok {
		return fmt.Errorf("%q is none of %v", name, slices.Sorted(maps.Keys(installers)))
	}
	dir, err := installer()
	if err != nil {
		return err
	}
	fmt.Println(filepath.Join(dir, "bin", name))
	return nil
}
