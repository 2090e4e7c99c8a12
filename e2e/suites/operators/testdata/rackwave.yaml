apiVersion: rackwave.io/v1alpha1
kind: RolloutGroup
metadata:
  name: db
spec:
  racks: [RACKS]
  releasePools: false
  timeouts: {stall: 70s}
