tests:
  - inputPath: testdata/green.yaml
    healthStatus:
      status: Healthy
      message: green, and 8 of 8 nodes are available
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
  - inputPath: testdata/yellow.yaml
    healthStatus:
      status: Progressing
      message: the cluster is yellow
  - inputPath: testdata/yellow_for_long.yaml
    healthStatus:
      status: Degraded
      message: 'the cluster is yellow, with no change since 2020-01-01T00:00:00Z: ask it why replicas are unassigned'
    flux: Progressing
  - inputPath: testdata/red.yaml
    healthStatus:
      status: Degraded
      message: the cluster is red
  - inputPath: testdata/unreachable.yaml
    healthStatus:
      status: Progressing
      message: the operator does not know the cluster's health
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: the operator has not finished with generation 3
  - inputPath: testdata/stale_red.yaml
    healthStatus:
      status: Progressing
      message: the operator has not finished with generation 3
  - inputPath: testdata/node_missing.yaml
    healthStatus:
      status: Progressing
      message: 7 of 8 nodes are available
  - inputPath: testdata/upgrade_blocked.yaml
    healthStatus:
      status: Progressing
      message: the phase is ApplyingChanges; rule require_started_replica holds search-es-data-4
  - inputPath: testdata/migrating.yaml
    healthStatus:
      status: Progressing
      message: the phase is MigratingData; removing search-es-data-5
  - inputPath: testdata/stalled.yaml
    healthStatus:
      status: Degraded
      message: 'the operator has stalled; removing search-es-data-5: no node can take shard 2'
  - inputPath: testdata/invalid.yaml
    healthStatus:
      status: Degraded
      message: 'the operator refuses the spec: downgrades are not supported'
  - inputPath: testdata/incomplete.yaml
    healthStatus:
      status: Progressing
      message: the operator has not finished
  - inputPath: testdata/paused.yaml
    healthStatus:
      status: Progressing
      message: 'orchestration is paused: remove eck.k8s.elastic.co/pause-orchestration to go on'
  - inputPath: testdata/v1beta1_green.yaml
    healthStatus:
      status: Healthy
      message: green, and 8 of 8 nodes are available
  - inputPath: testdata/v1beta1_new_version.yaml
    healthStatus:
      status: Progressing
      message: upgrading from 8.15.0 to 8.16.0
  - inputPath: testdata/v1alpha1_green.yaml
    healthStatus:
      status: Healthy
      message: green, and 10 of 10 nodes are available
  - inputPath: testdata/v1alpha1_node_missing.yaml
    healthStatus:
      status: Progressing
      message: 8 of 10 nodes are available
  - inputPath: testdata/v1alpha1_pending.yaml
    healthStatus:
      status: Progressing
      message: the phase is Pending
