# Makes JMX ask for a password.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
secretGenerator:
- name: jmx
  options: {disableNameSuffixHash: true}
  literals:
  - password=s3$cr"et
  - jmx.password=ops s3$cr"et
  - jmx.access=ops readwrite
patches:
- target: {kind: RolloutGroup}
  patch: |
    - op: add
      path: /spec/connection
      value: {username: ops, passwordFrom: {name: jmx, key: password}}
- target: {kind: StatefulSet}
  patch: |
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: any}
    spec:
      template:
        spec:
          containers:
          - name: cassandra
            env:
            - name: JVM_EXTRA_OPTS
              value: >-
                -Dcom.sun.management.jmxremote.authenticate=true
                -Dcom.sun.management.jmxremote.password.file=/jmx/jmx.password
                -Dcom.sun.management.jmxremote.access.file=/jmx/jmx.access
            volumeMounts:
            - {name: jmx, mountPath: /jmx}
          volumes:
          - name: jmx
            secret: {secretName: jmx}
