# The example's Sentinels inside the Redis pods.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../statefulset]
patches:
  - target: {kind: RolloutGroup}
    patch: |
      - {op: replace, path: /spec/racks, value: [redis]}
  - target: {kind: StatefulSet|PodDisruptionBudget, name: sentinel}
    patch: |
      {$patch: delete, kind: any, metadata: {name: any}}
  - target: {kind: Service, name: sentinel}
    patch: |
      - {op: replace, path: /spec/selector/app.kubernetes.io~1name, value: redis}
  - target: {kind: StatefulSet, name: redis}
    patch: |
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: sentinel, configMap: {name: sentinel}}}
      - {op: copy, from: /spec/template/spec/containers/0, path: /spec/template/spec/containers/1}
      - {op: replace, path: /spec/template/spec/containers/1/name, value: sentinel}
      - {op: replace, path: /spec/template/spec/containers/1/command/1, value: /etc/redis/start-sentinel.sh}
      - {op: replace, path: /spec/template/spec/containers/1/ports/0, value: {name: sentinel, containerPort: 26379}}
      - {op: replace, path: /spec/template/spec/containers/1/readinessProbe, value: {tcpSocket: {port: sentinel}, periodSeconds: 3}}
      - {op: replace, path: /spec/template/spec/containers/1/volumeMounts/0/name, value: sentinel}
