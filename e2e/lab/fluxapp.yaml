apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: %[1]s
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: %[2]s}
  path: ./%[3]s
  interval: %[4]s
  retryInterval: 5s
  prune: true
