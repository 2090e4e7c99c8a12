#!/bin/sh
# Takes the same variables as the entry point of the stock image.
set -eu
address=${CASSANDRA_LISTEN_ADDRESS:-$(hostname -i)}
{
  cat "$CASSANDRA_HOME/conf/cassandra.yaml"
  cat <<END
cluster_name: ${CASSANDRA_CLUSTER_NAME:-Test Cluster}
num_tokens: ${CASSANDRA_NUM_TOKENS:-16}
endpoint_snitch: ${CASSANDRA_ENDPOINT_SNITCH:-SimpleSnitch}
listen_address: $address
rpc_address: ${CASSANDRA_RPC_ADDRESS:-0.0.0.0}
broadcast_rpc_address: $address
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "${CASSANDRA_SEEDS:-$address}"
END
} >"$CASSANDRA_CONF/cassandra.yaml"
printf 'dc=%s\nrack=%s\n' "${CASSANDRA_DC:-dc1}" "${CASSANDRA_RACK:-rack1}" >"$CASSANDRA_CONF/cassandra-rackdc.properties"
exec "$@"
