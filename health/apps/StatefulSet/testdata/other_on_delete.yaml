# Not a rack, so the engines keep their own verdict on outdated pods.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: data-a, generation: 2}
spec:
  replicas: 3
  updateStrategy: {type: OnDelete}
status: {observedGeneration: 2, replicas: 3, readyReplicas: 3, currentRevision: data-a-1, updateRevision: data-a-2}
