apiVersion: rackwave.io/v1alpha1
kind: RolloutGroup
metadata:
  name: logs
spec:
  database: opensearch
  racks: [data-a, data-b, data-c, managers]
  maxUnavailable: 1
