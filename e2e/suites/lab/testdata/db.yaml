apiVersion: v1
kind: Service
metadata:
  name: db
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: db}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: db
data:
  db.conf: first
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 2
  serviceName: db
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      securityContext: {runAsUser: 1000, fsGroup: 2000}
      initContainers:
        - name: count
          image: toydb
          command: [sh, -c, echo started >> /data/starts]
          volumeMounts:
            - {name: data, mountPath: /data}
      containers:
        - name: db
          image: example.com/toydb:1
          env:
            - {name: RELEASE, value: one}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: GREETING, value: hello $(POD)}
            - {name: TOYDB_CONFIG, value: /etc/db/db.conf}
            - {name: TOYDB_PEERS, value: db}
            - {name: TOYDB_QUORUM, value: "2"}
          readinessProbe:
            httpGet: {path: /, port: 8080}
            periodSeconds: 1
            failureThreshold: 1
          securityContext: {readOnlyRootFilesystem: true}
          resources:
            limits: {lab.rackwave.io/slot: 1}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/db}
            - {name: pod, mountPath: /pod}
      volumes:
        - {name: config, configMap: {name: db}}
        - name: pod
          downwardAPI:
            items:
              - {path: note, fieldRef: {fieldPath: "metadata.annotations['note']"}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        storageClassName: offline
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
