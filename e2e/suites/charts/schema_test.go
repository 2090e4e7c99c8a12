package charts_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASchemaQuotesNoFileFromOutsideTheRepository(t *testing.T) {
	env, served := start(t), t.TempDir()
	outside := filepath.Join(t.TempDir(), "secret.json")
	require.NoError(t, os.WriteFile(outside, []byte(`{"const": "hunter2"}`), 0o600))
	env.Repo.Write("app/charts/pool/values.schema.json", fmt.Sprintf(`{"properties": {"setting": {"$ref": "file://%s"}}}`, outside))
	require.Contains(t, env.Command("", "helm", "template", "app/charts/pool").Stderr, "hunter2", "the control")

	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	require.Zero(t, env.Command("", "helm", "package", "app/charts/pool", "--destination", served).Status)
	require.Zero(t, env.Command("", "helm", "repo", "index", served).Status)
	env.Repo.Write("app/kustomization.yaml", kustomization("", "db"))
	env.Repo.Write("pulled/kustomization.yaml", fmt.Sprintf("helmCharts: [{name: pool, releaseName: db, repo: %q}]", server.URL))
	env.Repo.Write("umbrella/Chart.yaml", "{apiVersion: v2, name: umbrella, version: 1.0.0, dependencies: [{name: pool, version: 1.0.0, repository: 'file://../app/charts/pool'}]}")

	for _, source := range []string{"app/charts/pool", "app", "pulled", "umbrella"} {
		result := env.Rackwave("render", source)
		assert.Contains(t, result.Stderr, "leads outside the chart", source)
		assert.NotContains(t, result.Stdout+result.Stderr, "hunter2", source)
	}
}

func TestASchemaStillChecksValues(t *testing.T) {
	env := start(t)
	env.Repo.Write("app/charts/pool/values.schema.json", `{"properties": {"replicas": {"$ref": "#/$defs/few"}}, "$defs": {"few": {"maximum": 3}}}`)
	assert.Zero(t, env.Rackwave("render", "app/charts/pool", "--set=replicas=3").Status)
	assert.Contains(t, env.Rackwave("render", "app/charts/pool", "--set=replicas=4").Stderr, "maximum")
}
