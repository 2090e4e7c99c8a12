apiVersion: databases.spotahome.com/v1
kind: RedisFailover
metadata:
  name: east
spec:
  redis: {replicas: 2, customConfig: [maxmemory 1gb]}
  sentinel: {replicas: 1}
---
apiVersion: databases.spotahome.com/v1
kind: RedisFailover
metadata:
  name: west
spec:
  redis: {replicas: 2, customConfig: [maxmemory 1gb]}
  sentinel: {replicas: 1}
