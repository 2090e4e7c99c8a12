package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

//go:generate sh -c "go run . install argocd --format kustomize > ../../deploy/argocd/kustomization.yaml"
//go:generate sh -c "go run . install argocd --format helm > ../../deploy/argocd/values.yaml"

func TestDeployHoldsWhatInstallArgoCDPrints(t *testing.T) {
	for format, file := range map[string]string{"kustomize": "kustomization.yaml", "helm": "values.yaml"} {
		committed, err := os.ReadFile(filepath.Join("../../deploy/argocd", file))
		require.NoError(t, err)
		printed := rackwave(t, "", "install", "argocd", "--format", format)
		assert.True(t, printed == result{stdout: string(committed)}, "deploy/argocd/%s is stale: run go generate ./cmd/rackwave", file)
	}
}

func TestInstallRefusesWhatItDoesNotKnow(t *testing.T) {
	for _, args := range [][]string{{"install"}, {"install", "jenkins"}, {"install", "argocd", "--format", "xml"}} {
		got := rackwave(t, "", args...)
		assert.Equal(t, 2, got.status, args)
		assert.Empty(t, got.stdout, args)
	}
}
