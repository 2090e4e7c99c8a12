#!/bin/sh
# A new container is Ready once the cluster has been green, and from then on
# for as long as its node answers.
set -eu

if [ -e /tmp/was-green ]; then
  exec curl --silent --fail --output /dev/null http://127.0.0.1:9200/_nodes/_local/process
fi
curl --silent --fail --output /dev/null 'http://127.0.0.1:9200/_cluster/health?wait_for_status=green&timeout=1s&master_timeout=1s'
touch /tmp/was-green
