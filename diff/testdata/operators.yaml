# Every 2048Mi here is a quantity, and no 1024M is.
apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata: {name: everywhere}
spec:
  config: {jvm-server-options: {max_heap_size: 1024M}}
  resources: &resources
    requests: {memory: 2048Mi}
    limits: {memory: 2048Mi}
  systemLoggerResources: *resources
  configBuilderResources: *resources
  podTemplateSpec: &pod
    spec:
      containers: &containers
        - &container
          name: db
          resources: *resources
          env: &env
            - {name: HEAP, value: 1024M}
            - {name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 2048Mi}}}
      initContainers: *containers
      ephemeralContainers: *containers
      overhead: {memory: 2048Mi}
      resources: *resources
      volumes: &volumes
        - {name: a, emptyDir: &emptyDir {sizeLimit: 2048Mi}}
        - {name: b, ephemeral: {volumeClaimTemplate: &claim {spec: &claimSpec {resources: {requests: {storage: 2048Mi}}}}}}
        - {name: c, downwardAPI: &downward {items: [{resourceFieldRef: {divisor: 2048Mi}}]}}
        - {name: d, projected: {sources: [{downwardAPI: *downward}]}}
  storageConfig:
    cassandraDataVolumeClaimSpec: *claimSpec
    additionalVolumes: [{pvcSpec: *claimSpec}, {volumeSource: {emptyDir: *emptyDir}}]
---
apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
metadata: {name: everywhere}
spec:
  nodeSets:
    - name: hot
      config: {indices.memory.index_buffer_size: 1024M}
      resources: &resources {limits: {memory: 2048Mi}}
      podTemplate: {spec: {containers: [{name: elasticsearch, resources: *resources}]}}
      volumeClaimTemplates: [{spec: {resources: {requests: {storage: 2048Mi}}}}]
    - name: bare
---
apiVersion: opensearch.org/v1
kind: OpenSearchCluster
metadata: {name: everywhere}
spec:
  nodePools:
    - component: data
      jvm: 1024M
      diskSize: 2048Mi
      resources: &resources {limits: {memory: 2048Mi}}
      env: &env [{name: LIMIT, valueFrom: {resourceFieldRef: {divisor: 2048Mi}}}]
      persistence: {emptyDir: {sizeLimit: 2048Mi}}
      sidecarContainers: &containers [{name: helper, resources: *resources}]
      initContainers: *containers
  bootstrap: {diskSize: 2048Mi, resources: *resources, env: *env, initContainers: *containers}
  general: {additionalVolumes: &volumes [{name: a, emptyDir: {sizeLimit: 2048Mi}}]}
  dashboards: {resources: *resources, env: *env, additionalVolumes: *volumes}
  initHelper: {resources: *resources}
  security: {config: {updateJob: {resources: *resources}}}
---
apiVersion: databases.spotahome.com/v1
kind: RedisFailover
metadata: {name: everywhere}
spec:
  sentinel: &shared
    resources: &resources {limits: {memory: 2048Mi}}
    exporter: {resources: *resources}
    initContainers: &containers [{name: helper, resources: *resources}]
    extraContainers: *containers
    extraVolumes: [{name: a, emptyDir: {sizeLimit: 2048Mi}}]
  redis:
    <<: *shared
    customConfig: [maxmemory 1024M]
    storage:
      emptyDir: {sizeLimit: 2048Mi}
      persistentVolumeClaim:
        spec: {resources: {requests: {storage: 2048Mi}}}
        status: {capacity: {storage: 2048Mi}}
