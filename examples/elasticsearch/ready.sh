#!/bin/sh
# A new container is Ready once the cluster has reached READY_STATUS, and from then
# on for as long as its node answers. Green would stop an upgrade half-way: with
# mixed versions, some replicas have nowhere to go.
set -eu

if [ -e /tmp/was-ready ]; then
  exec curl --silent --fail --output /dev/null http://127.0.0.1:9200/_nodes/_local/process
fi
curl --silent --fail --output /dev/null "http://127.0.0.1:9200/_cluster/health?wait_for_status=${READY_STATUS:-yellow}&timeout=1s&master_timeout=1s"
touch /tmp/was-ready
