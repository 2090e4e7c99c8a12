apiVersion: opensearch.opster.io/v1
kind: OpenSearchCluster
metadata:
  name: logs
spec:
  general:
    version: 2.8.0
    additionalConfig:
      search.max_buckets: "1000"
      old.setting: "true"
  nodePools:
    - component: managers
      replicas: 1
      roles: [cluster_manager]
      env: [{name: PASSWORD, value: hunter2}]
    - component: data-a
      replicas: 1
      roles: [data]
      additionalConfig: {node.attr.zone: a}
    - component: data-b
      replicas: 1
      roles: [data]
      additionalConfig: {node.attr.zone: b}
