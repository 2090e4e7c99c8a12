# shellcheck shell=bash
# Redis servers are known by name, since every IP changes when the group stops and starts.
domain=redis.$NAMESPACE.svc.cluster.local
quorum=2

# A shell that is PID 1 ignores SIGTERM otherwise.
trap 'exit 143' TERM

# quoted TEXT: TEXT as one word of a Redis configuration file.
quoted() {
  printf '"%s"' "$(printf %s "$1" | sed 's/["\\]/\\&/g')"
}

# addresses SERVICE: the IP of each of its pods.
addresses() {
  getent ahosts "$1.$NAMESPACE.svc.cluster.local" | awk '$2 == "STREAM" { print $1 }'
}

# field NAME: its value in a Sentinel's reply, which has names and values on alternate lines.
field() {
  awk -v name="$1" 'found { print; exit } $0 == name { found = 1 }'
}

ask_sentinel() {
  REDISCLI_AUTH=$SENTINEL_PASSWORD timeout 2 redis-cli -e -p 26379 -h "$@" 2>/dev/null
}

# opinions: "EPOCH PRIMARY REPLICAS" from each Sentinel that answers, the newest first.
opinions() {
  local ip state primary
  for ip in $(addresses sentinel); do
    state=$(ask_sentinel "$ip" sentinel master mymaster) || continue
    primary=$(ask_sentinel "$ip" sentinel get-master-addr-by-name mymaster) || continue
    echo "$(field config-epoch <<<"$state") ${primary%%$'\n'*} $(field num-slaves <<<"$state")"
  done | sort -k1,1nr -k3,3nr
}
