apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: data-a
  generation: 2
  labels: {rackwave.io/group: logs}
  annotations: {rackwave.io/hash: h2, rackwave.io/stall-seconds: '900'}
  managedFields:
    - {manager: kube-controller-manager, operation: Update, subresource: status, time: '2020-01-01T00:00:00Z'}
spec:
  replicas: 3
  updateStrategy: {type: OnDelete}
status: {observedGeneration: 2, replicas: 3, readyReplicas: 2, updatedReplicas: 3, currentRevision: data-a-1, updateRevision: data-a-2}
