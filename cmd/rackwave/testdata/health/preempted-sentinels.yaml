# Preemption has left two finished Sentinel pods beside their replacements.
apiVersion: v1
kind: List
items:
  - apiVersion: databases.spotahome.com/v1
    kind: RedisFailover
    metadata: {name: cache, namespace: shop}
    spec:
      redis: {replicas: 1}
      sentinel: {replicas: 3}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: rfr-cache-0
      namespace: shop
      labels: {redisfailovers.databases.spotahome.com/name: cache, app.kubernetes.io/component: redis}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: rfs-cache-a
      namespace: shop
      labels: {redisfailovers.databases.spotahome.com/name: cache, app.kubernetes.io/component: sentinel}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: rfs-cache-b
      namespace: shop
      labels: {redisfailovers.databases.spotahome.com/name: cache, app.kubernetes.io/component: sentinel}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: rfs-cache-c
      namespace: shop
      labels: {redisfailovers.databases.spotahome.com/name: cache, app.kubernetes.io/component: sentinel}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: rfs-cache-x
      namespace: shop
      labels: {redisfailovers.databases.spotahome.com/name: cache, app.kubernetes.io/component: sentinel}
    status: {phase: Succeeded, conditions: [{type: Ready, status: "False"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: rfs-cache-y
      namespace: shop
      labels: {redisfailovers.databases.spotahome.com/name: cache, app.kubernetes.io/component: sentinel}
    status: {phase: Failed, conditions: [{type: Ready, status: "False"}]}
