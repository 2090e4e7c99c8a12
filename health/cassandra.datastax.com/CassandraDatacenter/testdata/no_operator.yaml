apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata: {name: dc1, generation: 2, creationTimestamp: '2020-01-01T00:00:00Z'}
spec:
  clusterName: orders
  size: 3
  racks:
    - {name: r1}
    - {name: r2}
    - {name: r3}
