apiVersion: rackwave.io/v1alpha1
kind: RolloutGroup
metadata:
  name: search
spec:
  racks: [Elasticsearch/east, Elasticsearch/west]
  timeouts: {stall: 10m}
