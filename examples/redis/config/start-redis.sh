#!/bin/bash
# Starts Redis in the role that the Sentinels give it.
set -eu
. /etc/redis/common.sh
me=$HOSTNAME.$domain

while :; do
  answers=$(opinions)
  read -r _ primary replicas <<<"$answers"
  if [ "$(grep -c . <<<"$answers")" -lt "$quorum" ]; then
    echo "waiting for $quorum Sentinels to name the primary"
  elif [ "$primary" = "$me" ] && [ "$replicas" -gt 0 ] && [ ! -d /data/appendonlydir ]; then
    echo "waiting for a failover: as an empty primary, this server would wipe its replicas"
  else
    break
  fi
  sleep 1
done

{
  cat /etc/redis/redis.conf
  echo "requirepass $(quoted "$REDIS_PASSWORD")"
  echo "masterauth $(quoted "$REDIS_PASSWORD")"
  echo "replica-announce-ip $me"
  [ "$primary" = "$me" ] || echo "replicaof $primary 6379"
} >/run/redis/redis.conf
exec redis-server /run/redis/redis.conf
