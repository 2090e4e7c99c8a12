partitioner: org.apache.cassandra.dht.Murmur3Partitioner
allocate_tokens_for_local_replication_factor: 3
commitlog_sync: periodic
commitlog_sync_period: 10000ms

# Small, and patient with a machine that is short of CPU.
commitlog_segment_size: 4MiB
commitlog_total_space: 64MiB
key_cache_size: 0MiB
counter_cache_size: 0MiB
concurrent_reads: 2
concurrent_writes: 2
concurrent_counter_writes: 2
concurrent_materialized_view_writes: 2
concurrent_compactors: 1
native_transport_max_threads: 4
phi_convict_threshold: 12
read_request_timeout: 5000ms
write_request_timeout: 5000ms
