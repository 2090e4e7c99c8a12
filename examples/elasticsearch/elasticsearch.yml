cluster.name: catalog
node.name: ${POD_NAME}
node.roles: ${NODE_ROLES}
network.host: ${POD_IP}
http.bind_host: 0.0.0.0
xpack.security.enabled: false

discovery.seed_hosts: [catalog-discovery]
# Only the first start reads this. Remove it afterwards, so that masters that
# lose their volumes cannot found a second cluster.
cluster.initial_master_nodes: [masters-0, masters-1, masters-2]

# Memory-mapped files are faster. Allow them once every Kubernetes node has
# vm.max_map_count of at least 262144.
node.store.allow_mmap: false

indices.memory.index_buffer_size: 10%
