apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  serviceName: db
  replicas: 3
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      serviceAccountName: db
      initContainers:
        - {name: first, image: tools:1}
        - {name: second, image: tools}
      containers:
        - name: db
          image: db:1
          env:
            - {name: HEAP, value: 1024M}
            - {name: MODE, value: fast}
          ports:
            - {name: dns-tcp, containerPort: 53}
            - {name: dns-udp, containerPort: 53, protocol: UDP}
          readinessProbe:
            httpGet: {port: 80}
          resources:
            limits: {cpu: 0.5, memory: 1Gi}
      volumes:
        - name: config
          configMap: {name: db}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1024Gi}
