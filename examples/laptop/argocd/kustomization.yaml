# Argo CD with Rackwave's sidecar, health checks and guard, and a git server for it to follow. See docs/quickstart.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: argocd
resources:
- namespace.yaml
- https://raw.githubusercontent.com/argoproj/argo-cd/v3.5.3/manifests/install.yaml
- git.yaml
# What `rackwave install argocd` prints for the image rackwave:dev.
components:
- ../../../deploy/argocd
patches:
# By default, Argo CD takes up to three minutes to notice a commit.
- patch: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: argocd-cm
    data:
      timeout.reconciliation: 15s
      timeout.reconciliation.jitter: 0s
