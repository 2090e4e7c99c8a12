# Needs a Secret that is not in git:
#   kubectl -n cache create secret generic redis-auth \
#     --from-literal=redis="$(openssl rand -hex 24)" --from-literal=sentinel="$(openssl rand -hex 24)"
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - redis.yaml
  - sentinel.yaml
# Each rack has a ConfigMap of its own, whose name changes with its content, so an edit rolls that rack.
configMapGenerator:
  - name: redis
    files: [config/redis.conf, config/start-redis.sh, config/redis-ready.sh, config/common.sh]
  - name: sentinel
    files: [config/sentinel.conf, config/start-sentinel.sh, config/common.sh]
