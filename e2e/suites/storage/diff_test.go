package storage_test

import (
	_ "embed"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rackwave/rackwave/e2e/lab"
)

//go:embed testdata/assorted.yaml
var assorted string

const (
	removedFromDB = `~ StatefulSet db
    spec.template.spec.containers[name=db].env[name=MODE]
      - {"name":"MODE","value":"fast"}
    spec.template.spec.nodeSelector.disk
      - "fast"
`
	removedFromLogin = `~ Secret login
    data.user
      - "(secret)"
`
)

func removeFields(env *lab.Env) {
	env.Repo.Replace("all.yaml", "- {name: MODE, value: fast}", "")
	env.Repo.Replace("all.yaml", "nodeSelector: {disk: fast}", "")
	env.Repo.Replace("all.yaml", "user: admin", "")
}

func TestDiffAgainstTheCluster(t *testing.T) {
	t.Parallel()
	for name, verb := range map[string][]string{"client": {"apply"}, "server": {"apply", "--server-side"}, "create": {"create"}} {
		t.Run(name, func(t *testing.T) {
			env := lab.New(t)
			diff := func() lab.Result { return env.Rackwave("diff", "live:", "all.yaml", "--namespace", env.Namespace) }
			env.Repo.Write("all.yaml", assorted)
			assert.Contains(t, diff().Stdout, "+ StatefulSet db\n")

			env.Kubectl(append(verb, "--filename=all.yaml")...)
			env.Kubectl("annotate", "statefulset/db", "--field-manager=someone-else", "note=later")
			assert.Equal(t, lab.Result{}, diff())

			removeFields(env)
			assert.Equal(t, lab.Result{Status: 1, Stdout: removedFromLogin + removedFromDB}, diff())

			env.Repo.Write("all.yaml", assorted)
			env.Kubectl("set", "image", "deployment/web", "web=toydb:2")
			assert.Contains(t, diff().Stdout, `- "toydb:2"`)
		})
	}
}

func TestDiffAgainstADumpWithoutOwners(t *testing.T) {
	t.Parallel()
	env := lab.New(t)
	env.Repo.Write("all.yaml", assorted)
	env.Kubectl("create", "--filename=all.yaml")
	env.Repo.Write("dump.yaml", env.Kubectl("get", "--filename=all.yaml", "--output=yaml"))
	assert.Equal(t, lab.Result{}, env.Rackwave("diff", "dump.yaml", "all.yaml"))
	removeFields(env)
	assert.Equal(t, lab.Result{Status: 1, Stdout: removedFromLogin + removedFromDB}, env.Rackwave("diff", "dump.yaml", "all.yaml"))
}

func TestDiffServesKubectl(t *testing.T) {
	t.Parallel()
	env := lab.New(t)
	diff := func() lab.Result {
		return env.Command("", "env", "KUBECTL_EXTERNAL_DIFF=rackwave diff", "kubectl", "diff", "--namespace", env.Namespace, "--filename=all.yaml")
	}
	env.Repo.Write("all.yaml", assorted)
	assert.Contains(t, diff().Stdout, "+ Secret "+env.Namespace+"/login\n")

	env.Apply(assorted)
	env.Repo.Replace("all.yaml", "1024Gi", "1099511627776")
	assert.Equal(t, lab.Result{}, diff())

	env.Repo.Replace("all.yaml", "hunter2", "hunter3")
	assert.Equal(t, lab.Result{Status: 1, Stdout: "~ Secret " + env.Namespace + `/login
    data.password
      - "(secret)"
      + "(secret)"
`}, diff())
}
