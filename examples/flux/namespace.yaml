apiVersion: v1
kind: Namespace
metadata:
  name: store
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    # Deleting a namespace deletes its volume claims.
    kustomize.toolkit.fluxcd.io/prune: disabled
