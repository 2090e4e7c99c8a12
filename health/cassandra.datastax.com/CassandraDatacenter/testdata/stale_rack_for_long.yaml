apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata:
  name: dc1
  generation: 3
  managedFields:
    - {manager: manager, operation: Update, subresource: status, time: '2020-01-01T00:00:00Z'}
  annotations: {rackwave.io/stall-seconds: '900'}
spec:
  clusterName: orders
  size: 3
  racks:
    - {name: r1}
    - {name: r2}
    - {name: r3}
status:
  observedGeneration: 2
  cassandraOperatorProgress: Ready
  nodeStatuses:
    orders-dc1-r1-sts-0: {rack: r1}
    orders-dc1-r2-sts-0: {rack: r2}
    orders-dc1-r3-sts-0: {rack: r3}
  conditions:
    - {type: Ready, status: 'True'}
    - {type: Initialized, status: 'True'}
    - {type: Valid, status: 'True'}
    - {type: Healthy, status: 'True'}
    - {type: Stopped, status: 'False'}
    - {type: Updating, status: 'False'}
