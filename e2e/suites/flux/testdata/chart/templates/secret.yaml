apiVersion: v1
kind: Secret
metadata:
  name: store-password
stringData:
  password: {{ randAlphaNum 16 }}
