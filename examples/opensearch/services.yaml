# For clients. There is no authentication: docs/opensearch.md says how to add it.
apiVersion: v1
kind: Service
metadata:
  name: logs
spec:
  selector:
    app: logs
    role: data
  ports:
  - name: http
    port: 9200
---
# Nodes find the managers here, also before those are Ready.
apiVersion: v1
kind: Service
metadata:
  name: logs-discovery
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: logs
    role: manager
  ports:
  - name: transport
    port: 9300
---
apiVersion: v1
kind: Service
metadata:
  name: logs-members
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: logs
  ports:
  - name: http
    port: 9200
