# Serves git://git.argocd.svc/databases.git to every pod of the cluster, read-only. Commits arrive through `kubectl exec`.
apiVersion: v1
kind: Service
metadata:
  name: git
spec:
  selector:
    app.kubernetes.io/name: git
  ports:
  - {name: git, port: 9418}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: git
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: git
  template:
    metadata:
      labels:
        app.kubernetes.io/name: git
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: git
        # It has git, and the node pulls it anyway.
        image: quay.io/argoproj/argocd:v3.5.3
        command:
        - sh
        - -ec
        - |
          git init --bare --initial-branch=main /git/databases.git
          exec git daemon --reuseaddr --export-all --base-path=/git
        readinessProbe:
          tcpSocket: {port: 9418}
          periodSeconds: 2
        resources:
          requests: {cpu: 10m, memory: 32Mi}
          limits: {memory: 256Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: repositories, mountPath: /git}
      volumes:
      - name: repositories
        emptyDir: {}
