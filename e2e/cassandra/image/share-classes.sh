#!/bin/sh
# Runs a node and nodetool once, and archives the classes that they load. Every later start maps the archive.
set -eu
CASSANDRA_CONF=$(mktemp -d)
export CASSANDRA_CONF CASSANDRA_LISTEN_ADDRESS=127.77.0.1 CASSANDRA_RPC_ADDRESS=127.77.0.1
port=17199
JVM_EXTRA_OPTS="-XX:DumpLoadedClassList=$CASSANDRA_CONF/server.list -Dcassandra.storagedir=$CASSANDRA_CONF -Dcassandra.jmx.local.port=$port" \
  docker-entrypoint.sh cassandra >"$CASSANDRA_CONF/log" 2>&1 &
server=$!
trap 'kill -9 $server; rm -rf "$CASSANDRA_CONF"' EXIT
until grep -q 'Startup complete' "$CASSANDRA_CONF/log"; do
  kill -0 $server || { cat "$CASSANDRA_CONF/log"; exit 1; }
  sleep 1
done
for command in status describecluster netstats drain; do
  JVM_OPTS="-XX:DumpLoadedClassList=$CASSANDRA_CONF/$command.list" nodetool -p $port $command
done
sort -u "$CASSANDRA_CONF"/*.list >"$CASSANDRA_CONF/all"
java -Xshare:dump -XX:SharedClassListFile="$CASSANDRA_CONF/all" -XX:SharedArchiveFile="$CASSANDRA_HOME/classes.jsa" -cp "$CASSANDRA_HOME/lib/*"
