# Members find their seeds here, also before any of them is Ready.
apiVersion: v1
kind: Service
metadata:
  name: ring-members
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: ring
  ports:
  - name: internode
    port: 7000
---
# The contact point for clients.
apiVersion: v1
kind: Service
metadata:
  name: ring
spec:
  selector:
    app: ring
  ports:
  - name: cql
    port: 9042
