# Records which service account ended which pod, and nothing else.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    userGroups: [system:serviceaccounts]
    verbs: [delete]
    resources: [{resources: [pods]}]
  - level: Metadata
    userGroups: [system:serviceaccounts]
    verbs: [create]
    resources: [{resources: [pods/eviction]}]
  - level: None
