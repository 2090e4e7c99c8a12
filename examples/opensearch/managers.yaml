apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: managers
spec:
  replicas: 3
  serviceName: logs-members
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: logs
      rack: managers
  template:
    metadata:
      labels:
        app: logs
        rack: managers
        role: manager
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app: logs
            rack: managers
      containers:
      - name: opensearch
        image: opensearchproject/opensearch:3.5.0
        env:
        - name: NODE_ROLES
          value: cluster_manager
        - name: ZONE
          value: none
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        - name: OPENSEARCH_JAVA_OPTS
          value: -Xms512m -Xmx512m
        - name: DISABLE_SECURITY_PLUGIN
          value: "true"
        - name: DISABLE_INSTALL_DEMO_CONFIG
          value: "true"
        ports:
        - name: http
          containerPort: 9200
        - name: transport
          containerPort: 9300
        readinessProbe:
          tcpSocket:
            port: http
          periodSeconds: 2
        resources:
          requests:
            cpu: 250m
            memory: 1Gi
          limits:
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: config
          mountPath: /usr/share/opensearch/config/opensearch.yml
          subPath: opensearch.yml
        - name: data
          mountPath: /usr/share/opensearch/data
      volumes:
      - name: config
        configMap:
          name: logs
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: 5Gi
