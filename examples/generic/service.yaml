# Members find each other here, also before they are Ready.
apiVersion: v1
kind: Service
metadata:
  name: store-members
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: store
  ports:
  - name: http
    port: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: store
spec:
  selector:
    app: store
  ports:
  - name: http
    port: 8080
