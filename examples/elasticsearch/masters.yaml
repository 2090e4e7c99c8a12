apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: masters
spec:
  replicas: 3
  serviceName: catalog-members
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: catalog
      rack: masters
  template:
    metadata:
      labels:
        app: catalog
        rack: masters
        role: master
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
            app: catalog
            rack: masters
      containers:
      - name: elasticsearch
        image: docker.elastic.co/elasticsearch/elasticsearch:9.1.5
        env:
        - name: NODE_ROLES
          value: master
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        - name: ES_JAVA_OPTS
          value: -Xms512m -Xmx512m
        ports:
        - name: http
          containerPort: 9200
        - name: transport
          containerPort: 9300
        readinessProbe:
          exec:
            command: [sh, /opt/ready.sh]
          periodSeconds: 3
          timeoutSeconds: 5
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
          mountPath: /usr/share/elasticsearch/config/elasticsearch.yml
          subPath: elasticsearch.yml
        - name: config
          mountPath: /opt/ready.sh
          subPath: ready.sh
        - name: data
          mountPath: /usr/share/elasticsearch/data
      volumes:
      - name: config
        configMap:
          name: catalog
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: 5Gi
