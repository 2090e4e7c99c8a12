apiVersion: elasticsearch.k8s.elastic.co/v1beta1
kind: Elasticsearch
metadata: {name: search, generation: 2}
spec:
  version: 8.16.0
  nodeSets:
    - {name: master, count: 3}
    - {name: data, count: 5}
    - {name: spare}
status: {phase: Ready, health: green, availableNodes: 8, version: 8.15.0}
