// Package health teaches Argo CD and Flux what healthy means, for racks and for
// the resources of database operators.
//
// Each check is a folder named group/Kind, as Argo CD's own are. It holds
// kind.yaml, health.lua, the CEL expressions, and the fixtures that both must pass.
package health

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"sync"

	"sigs.k8s.io/yaml"
)

// Check is the health check of one kind in one API group.
type Check struct {
	// APIVersion has the group's newest version. Both engines apply the check to all.
	APIVersion string
	Kind       string
	// Lua is the script for resource.customizations.health.<group>_<Kind> in
	// argocd-cm. It does not need useOpenLibs.
	Lua string
	// InProgress, Failed and Current are the CEL expressions for an entry of a
	// Flux Kustomization's healthCheckExprs. Only Current is never empty.
	InProgress, Failed, Current string
}

// Checks lists every check, always in the same order.
func Checks() []Check { return slices.Clone(embedded()) }

var (
	//go:embed prelude.lua
	prelude string
	//go:embed operators.lua
	operators string
	//go:embed */*/kind.yaml */*/health.lua */*/*.cel
	folders embed.FS
)

var embedded = sync.OnceValue(func() []Check {
	var checks []Check
	names, _ := fs.Glob(folders, "*/*") // Glob fails only on a malformed pattern.
	for _, folder := range names {
		read := func(name string) string {
			text, _ := folders.ReadFile(path.Join(folder, name)) // Some expressions are optional.
			return string(text)
		}
		var kind struct {
			APIVersions []string `json:"apiVersions"`
			// Operator adds the functions of operators.lua to the script.
			Operator bool `json:"operator"`
		}
		if err := yaml.UnmarshalStrict([]byte(read("kind.yaml")), &kind); err != nil {
			panic(folder + ": " + err.Error())
		}
		script := prelude + "\n"
		if kind.Operator {
			script += operators + "\n"
		}
		for _, apiVersion := range kind.APIVersions {
			checks = append(checks, Check{
				APIVersion: apiVersion,
				Kind:       path.Base(folder),
				Lua:        script + read("health.lua"),
				InProgress: read("inProgress.cel"),
				Failed:     read("failed.cel"),
				Current:    read("current.cel"),
			})
		}
	}
	return checks
})
