apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test-{{ randAlpha 5 | lower }}
  annotations:
    helm.sh/hook: test-success
spec:
  containers:
  - {name: test, image: nginx-unprivileged}
{{- if .Values.generatePassword }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-credentials
stringData:
  password: {{ randAlphaNum 16 | quote }}
{{- end }}
