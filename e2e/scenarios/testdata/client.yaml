# A workload that is Ready only once the whole store answers.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: client
spec:
  selector:
    matchLabels: {app: client}
  template:
    metadata:
      labels: {app: client}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: client
        image: toydb
        env:
        - {name: TOYDB_PEERS, value: store}
        - {name: TOYDB_QUORUM, value: "6"}
        readinessProbe:
          httpGet: {path: /, port: 8080}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
