apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
metadata: {name: search, generation: 2}
spec:
  version: 8.15.0
  nodeSets:
    - {name: master, count: 3}
    - {name: data, count: 5}
    - {name: spare}
