# Creating an index makes a cluster yellow for a moment.
apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
metadata:
  name: search
  generation: 2
  managedFields:
    - {manager: manager, operation: Update, subresource: status, time: '2999-01-01T00:00:00Z'}
spec:
  version: 8.15.0
  nodeSets:
    - {name: master, count: 3}
    - {name: data, count: 5}
    - {name: spare}
status: {observedGeneration: 2, phase: Ready, health: yellow, availableNodes: 8, version: 8.15.0}
