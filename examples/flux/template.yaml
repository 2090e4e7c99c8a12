# The Kustomization that you would write without Rackwave. It is not applied:
# every step of the chain takes its settings.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: store
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: flux-system
  targetNamespace: store
  interval: 10m
  prune: true
