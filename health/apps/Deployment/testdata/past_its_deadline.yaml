apiVersion: apps/v1
kind: Deployment
metadata:
  name: sentinel
  generation: 1
spec:
  replicas: 3
status:
  observedGeneration: 1
  replicas: 3
  updatedReplicas: 3
  availableReplicas: 2
  conditions:
    - {type: Progressing, reason: ProgressDeadlineExceeded}
