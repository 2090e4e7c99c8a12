apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata:
  name: dc1
spec:
  clusterName: orders
  size: 2
  stopped: false
  config: {RELEASE: one}
---
apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata:
  name: dc2
spec:
  clusterName: orders
  size: 2
  stopped: false
  config: {RELEASE: one}
