#!/bin/bash
# Chooses this start's seeds, and hands over to the image's own entry point.
#
# A node that is its own seed starts without a peer, and fetches no data. That is right for a
# member that has its data and for the founder of the ring, and wrong for everyone else.
set -euo pipefail
granted=/rackwave/join/seeds
joining=/var/lib/cassandra/joining # ready.sh removes it
served=/run/cassandra/served       # ready.sh makes it, and it lasts as long as the pod

members() { getent ahosts "$MEMBERS_SERVICE" | awk '{ print $1 }' | sort -u; }

if [[ ! -e /var/lib/cassandra/data/system ]]; then
  # A container that restarts does not pass the join gate again.
  if [[ ! -s $granted || -e $served ]]; then
    echo "this member has lost its data: delete the pod, so that the join gate holds its successor" >&2
    exit 1
  fi
  seeds=$(<"$granted")
  [[ $seeds == "$POD_IP" ]] || touch "$joining"
else
  # Of any two members that start together, the later then finds the earlier.
  until seeds=$(members) && grep -qxF "$POD_IP" <<<"$seeds"; do
    echo "waiting for $MEMBERS_SERVICE to list $POD_IP"
    sleep 2
  done
  if [[ -e $joining ]] && ! seeds=$(grep -vxF "$POD_IP" <<<"$seeds"); then
    echo "this member has not finished joining, and $MEMBERS_SERVICE lists no other" >&2
    exit 1
  fi
fi

export CASSANDRA_SEEDS=${seeds//$'\n'/,}
exec docker-entrypoint.sh cassandra -f
