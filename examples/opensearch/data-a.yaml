apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: data-a
spec:
  replicas: 2
  serviceName: logs-members
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: logs
      rack: data-a
  template:
    metadata:
      labels:
        app: logs
        rack: data-a
        role: data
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
      # Prefers a zone that no other data rack is in. With your zones' names at
      # hand, require one with a nodeSelector instead.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: topology.kubernetes.io/zone
              labelSelector:
                matchLabels:
                  app: logs
                  role: data
                matchExpressions:
                - key: rack
                  operator: NotIn
                  values: [data-a]
      containers:
      - name: opensearch
        image: opensearchproject/opensearch:3.5.0
        env:
        - name: NODE_ROLES
          value: data,ingest
        - name: ZONE
          value: zone-a
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        - name: OPENSEARCH_JAVA_OPTS
          value: -Xms1g -Xmx1g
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
            cpu: 500m
            memory: 2Gi
          limits:
            memory: 2Gi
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
          storage: 30Gi
