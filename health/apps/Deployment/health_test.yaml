tests:
  - inputPath: testdata/whole.yaml
    healthStatus:
      status: Healthy
      message: ''
  - inputPath: testdata/other_short_for_long.yaml
    healthStatus:
      status: Progressing
      message: 'Waiting for rollout to finish: 2 of 3 updated replicas are available...'
  - inputPath: testdata/rack_short.yaml
    healthStatus:
      status: Progressing
      message: 'Waiting for rollout to finish: 2 of 3 updated replicas are available...'
  - inputPath: testdata/rack_short_for_long.yaml
    healthStatus:
      status: Degraded
      message: 'Waiting for rollout to finish: 2 of 3 updated replicas are available..., with no change since 2020-01-01T00:00:00Z: look at its pods'
    flux: Progressing
  - inputPath: testdata/past_its_deadline.yaml
    healthStatus:
      status: Degraded
      message: Deployment "sentinel" exceeded its progress deadline
