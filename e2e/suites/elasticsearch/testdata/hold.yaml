apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hold
spec:
  minAvailable: 1
  selector:
    matchLabels:
      statefulset.kubernetes.io/pod-name: data-0
