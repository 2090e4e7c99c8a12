apiVersion: v1
kind: Service
metadata:
  name: sentinel
spec:
  clusterIP: None
  # The start scripts must find pods that are not Ready yet.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: sentinel
  ports:
    - {name: sentinel, port: 26379}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sentinel
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sentinel
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sentinel
spec:
  serviceName: sentinel
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: sentinel
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sentinel
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sentinel
      containers:
        - name: sentinel
          image: redis:8.2.2
          command: [bash, /etc/redis/start-sentinel.sh]
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: redis-auth, key: redis}
            - name: SENTINEL_PASSWORD
              valueFrom:
                secretKeyRef: {name: redis-auth, key: sentinel}
          ports:
            - {name: sentinel, containerPort: 26379}
          readinessProbe:
            tcpSocket: {port: sentinel}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/redis}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: sentinel}
  # After a full stop, only the Sentinels' files tell which server was the primary.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
