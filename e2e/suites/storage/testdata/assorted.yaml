# Objects to which the server adds much. No pod of theirs ever runs.
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: NodePort
  selector: {app: web}
  ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}]
---
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  user: admin
  password: hunter2
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: scratch
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1024Mi}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 0
  serviceName: web
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      serviceAccountName: default
      nodeSelector: {disk: fast}
      containers:
        - name: db
          image: toydb
          env:
            - {name: MODE, value: fast}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          ports: [{containerPort: 8080}]
          livenessProbe: {httpGet: {port: 8080}}
          resources:
            limits: {cpu: 0.5, memory: 1.1234Gi}
      volumes:
        - {name: login, secret: {secretName: login}}
        - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
        - {name: host, hostPath: {path: /tmp}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1024Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 0
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers: [{name: web, image: "toydb:1"}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: once
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers: [{name: once, image: "toydb:1"}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: web
spec:
  podSelector: {}
  ingress: [{ports: [{port: 53}]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: web
roleRef: {kind: Role, name: web}
subjects: [{kind: Group, name: readers}]
