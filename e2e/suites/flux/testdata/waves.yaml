# What people write by hand: a Kustomization for each rack, which waits for the one before.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: %[1]s-%[2]s
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: %[1]s}
  path: ./app
  targetNamespace: %[1]s
  interval: 10m
  prune: false
  wait: true
  dependsOn: [%[3]s]
  patches:
    - target: {kind: StatefulSet, name: "store-[^%[2]s]"}
      patch: '{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: other}, $patch: delete}'
