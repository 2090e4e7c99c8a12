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
  observedGeneration: 2
  cassandraOperatorProgress: Updating
  nodeStatuses:
    orders-dc1-r1-sts-0: {rack: r1}
    orders-dc1-r2-sts-0: {rack: r2}
    orders-dc1-r3-sts-0: {rack: r3}
  conditions:
    - {type: Ready, status: 'False'}
    - {type: Initialized, status: 'True'}
    - {type: Valid, status: 'True'}
    - {type: Healthy, status: 'True'}
    - {type: Stopped, status: 'False'}
    - {type: Updating, status: 'False'}
    - {type: Resuming, status: 'True'}
  failedStarts: [orders-dc1-r2-sts-0]
