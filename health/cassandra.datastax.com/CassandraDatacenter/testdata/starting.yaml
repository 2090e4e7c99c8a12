apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata: {name: dc1, generation: 2}
spec:
  clusterName: orders
  size: 3
  racks:
    - {name: r1}
    - {name: r2}
    - {name: r3}
status:
  cassandraOperatorProgress: Updating
  conditions:
    - {type: Valid, status: 'True'}
    - {type: Healthy, status: 'False'}
  nodeStatuses:
    orders-dc1-r1-sts-0: {rack: r1}
