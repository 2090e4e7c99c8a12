apiVersion: apps/v1
kind: Deployment
metadata:
  name: sentinel
  generation: 1
  annotations: {rackwave.io/hash: 5d41402abc4b2a76, rackwave.io/stall-seconds: "900"}
  managedFields:
    - {manager: kube-controller-manager, operation: Update, subresource: status, time: "2020-01-01T00:00:00Z"}
spec:
  replicas: 3
status:
  observedGeneration: 1
  replicas: 3
  updatedReplicas: 3
  availableReplicas: 3
  conditions:
    - {type: Progressing, reason: NewReplicaSetAvailable}
