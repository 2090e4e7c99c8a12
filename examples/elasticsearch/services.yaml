# For clients. There is no authentication: docs/elasticsearch.md says how to add it.
apiVersion: v1
kind: Service
metadata:
  name: catalog
spec:
  selector:
    app: catalog
    role: coordinating
  ports:
  - name: http
    port: 9200
---
# Nodes find the masters here, also before those are Ready.
apiVersion: v1
kind: Service
metadata:
  name: catalog-discovery
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: catalog
    role: master
  ports:
  - name: transport
    port: 9300
---
apiVersion: v1
kind: Service
metadata:
  name: catalog-members
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: catalog
  ports:
  - name: http
    port: 9200
