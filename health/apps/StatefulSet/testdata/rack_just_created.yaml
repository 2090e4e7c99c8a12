apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: data-a
  generation: 2
  labels: {rackwave.io/group: logs}
  annotations: {rackwave.io/hash: h2, rackwave.io/stall-seconds: '900'}
spec:
  replicas: 3
  updateStrategy: {type: OnDelete}
status: {replicas: 0}
