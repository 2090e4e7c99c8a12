# Marks count only on a rack.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: data-a
  generation: 2
  annotations: {rackwave.io/verdict: halted, rackwave.io/verdict-hash: h2, rackwave.io/message: the cluster is red}
spec:
  replicas: 3
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {partition: 0}
status: {observedGeneration: 2, replicas: 3, readyReplicas: 3, updatedReplicas: 3, currentRevision: data-a-1, updateRevision: data-a-2}
