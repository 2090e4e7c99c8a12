# Holds a hook just before one kind of request, in one namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: NAME
spec:
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: NAMESPACE
    resourceRules:
    - apiGroups: ["", apps]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [RESOURCE]
  validations:
  - expression: request.dryRun
    message: held by the test
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: NAME
spec:
  policyName: NAME
  validationActions: [Deny]
