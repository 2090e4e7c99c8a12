#!/bin/bash
# Starts Sentinel with the settings from git, and with what it had learnt before.
set -eu
. /etc/redis/common.sh
file=/data/sentinel.conf

# primary_by_redis: the primary according to any Redis that is running.
primary_by_redis() {
  local ip
  export REDISCLI_AUTH=$REDIS_PASSWORD
  for ip in $(addresses redis); do
    case $(timeout 2 redis-cli -h "$ip" role 2>/dev/null | head -1) in
    master) timeout 2 redis-cli -h "$ip" config get replica-announce-ip | sed -n 2p && return ;;
    slave) timeout 2 redis-cli -h "$ip" role | sed -n 2p && return ;;
    esac
  done
}

primary=$(awk '$2 == "monitor" { print $4 }' "$file" 2>/dev/null || true)
[ -n "$primary" ] || primary=$(opinions | awk 'NR == 1 { print $2 }')
[ -n "$primary" ] || primary=$(primary_by_redis)

{
  echo "sentinel monitor mymaster ${primary:-redis-0.$domain} 6379 $quorum"
  cat /etc/redis/sentinel.conf
  echo "requirepass $(quoted "$SENTINEL_PASSWORD")"
  echo "sentinel auth-pass mymaster $(quoted "$REDIS_PASSWORD")"
  grep -sE '^sentinel (myid|known-replica|known-sentinel|[a-z]+-epoch) ' "$file" || true
} >"$file.new"
mv "$file.new" "$file"
exec redis-server "$file" --sentinel
