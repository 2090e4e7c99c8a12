cluster.name: logs
node.name: ${POD_NAME}
node.roles: ${NODE_ROLES}
network.host: ${POD_IP}
http.bind_host: 0.0.0.0

discovery.seed_hosts: [logs-discovery]
# Only the first start reads this. Remove it afterwards, so that managers that
# lose their volumes cannot found a second cluster.
cluster.initial_cluster_manager_nodes: [managers-0, managers-1, managers-2]

# The copies of a shard go to different racks.
node.attr.zone: ${ZONE}
cluster.routing.allocation.awareness.attributes: zone

# Memory-mapped files are faster. Allow them once every Kubernetes node has
# vm.max_map_count of at least 262144.
node.store.allow_mmap: false

indices.memory.index_buffer_size: 10%
