# The example's Sentinels as a Deployment, each with a new ID at every start.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../statefulset]
patches:
  - target: {kind: RolloutGroup}
    patch: |
      - {op: replace, path: /spec/racks, value: [Deployment/sentinel, redis]}
  - target: {kind: StatefulSet, name: sentinel}
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: Deployment}
      - {op: remove, path: /spec/serviceName}
      - {op: remove, path: /spec/podManagementPolicy}
      - {op: remove, path: /spec/volumeClaimTemplates}
      - {op: add, path: /spec/minReadySeconds, value: 5}
      - {op: add, path: /spec/strategy, value: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}}
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: data, emptyDir: {}}}
      - {op: add, path: /spec/template/spec/containers/0/resources/limits/lab.rackwave.io~1slot, value: 1}
