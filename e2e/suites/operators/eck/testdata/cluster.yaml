apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
metadata:
  name: NAME
spec:
  version: 7.17.29
  nodeSets:
  - name: all
    count: 1
    config:
      node.store.allow_mmap: false
      # On a loopback address, which every pod of the lab has, Elasticsearch accepts the lab's small JVM.
      transport.bind_host: ${POD_IP}
    podTemplate:
      spec:
        containers:
        - name: elasticsearch
          env:
          - {name: RELEASE, value: one}
          - {name: PRE_STOP_ADDITIONAL_WAIT_SECONDS, value: "0"}
          resources:
            limits: {memory: 1Gi, lab.rackwave.io/slot: 1}
