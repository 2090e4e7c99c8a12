apiVersion: elasticsearch.k8s.elastic.co/v1alpha1
kind: Elasticsearch
metadata: {name: search, generation: 2}
spec:
  version: 7.1.0
  nodes:
    - {nodeCount: 3}
    - {nodeCount: 5}
    - {nodeCount: 2}
status: {phase: Operational, health: green, availableNodes: 8}
