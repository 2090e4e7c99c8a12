tests:
  - inputPath: testdata/ready.yaml
    healthStatus:
      status: Healthy
      message: the datacenter is ready
  - inputPath: testdata/no_status.yaml
    healthStatus:
      status: Progressing
      message: the operator has written no status
    flux: Unknown
  - inputPath: testdata/empty_status.yaml
    healthStatus:
      status: Progressing
      message: the operator has written no status
  - inputPath: testdata/no_operator.yaml
    healthStatus:
      status: Degraded
      message: 'the operator has written no status, with no change since 2020-01-01T00:00:00Z: check that it is running'
    flux: Unknown
  - inputPath: testdata/deleted.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: the operator has not finished with generation 3
  - inputPath: testdata/stale_for_long.yaml
    healthStatus:
      status: Progressing
      message: the operator has not finished with generation 3
  - inputPath: testdata/stale_rack_for_long.yaml
    healthStatus:
      status: Degraded
      message: 'the operator has not finished with generation 3, with no change since 2020-01-01T00:00:00Z: look at the operator''s log'
    flux: Progressing
  - inputPath: testdata/starting.yaml
    healthStatus:
      status: Progressing
      message: the datacenter is starting; rack r2 has 0 of 1 nodes
  - inputPath: testdata/rolling.yaml
    healthStatus:
      status: Progressing
      message: the operator is busy with Updating
  - inputPath: testdata/resuming.yaml
    healthStatus:
      status: Progressing
      message: the operator is busy with Resuming; orders-dc1-r2-sts-0 failed to start
  - inputPath: testdata/node_down.yaml
    healthStatus:
      status: Progressing
      message: the operator is updating the datacenter
  - inputPath: testdata/no_quorum.yaml
    healthStatus:
      status: Degraded
      message: the datacenter cannot serve LOCAL_QUORUM
  - inputPath: testdata/invalid.yaml
    healthStatus:
      status: Degraded
      message: 'the operator refuses the spec: shrinkingDataVolumeNotSupported'
  - inputPath: testdata/invalid_and_stale.yaml
    healthStatus:
      status: Progressing
      message: 'the operator refuses the spec: shrinkingDataVolumeNotSupported'
  - inputPath: testdata/invalid_and_stale_for_long.yaml
    healthStatus:
      status: Degraded
      message: 'the operator refuses the spec: shrinkingDataVolumeNotSupported, with no change since 2020-01-01T00:00:00Z: correct it'
    flux: Progressing
  - inputPath: testdata/stopping.yaml
    healthStatus:
      status: Progressing
      message: the datacenter is stopping
  - inputPath: testdata/stopped.yaml
    healthStatus:
      status: Healthy
      message: the datacenter is stopped
  - inputPath: testdata/update_withheld.yaml
    healthStatus:
      status: Healthy
      message: the operator holds back an update until cassandra.datastax.com/autoupdate-spec is set
