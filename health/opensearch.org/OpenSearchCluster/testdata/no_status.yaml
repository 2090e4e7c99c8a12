apiVersion: opensearch.opster.io/v1
kind: OpenSearchCluster
metadata: {name: logs, generation: 2}
spec:
  general: {version: 2.8.0}
  nodePools:
    - {component: managers, replicas: 3}
    - {component: data-a, replicas: 2}
