apiVersion: databases.spotahome.com/v1
kind: RedisFailover
metadata: {name: cache, generation: 1, creationTimestamp: '2020-01-01T00:00:00Z'}
spec:
  redis: {replicas: 2}
  sentinel: {replicas: 3}
