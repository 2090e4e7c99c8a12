apiVersion: rackwave.io/v1alpha1
kind: RolloutGroup
metadata:
  name: catalog
spec:
  database: elasticsearch
  racks: [data, coordinating, masters]
  maxUnavailable: 1
