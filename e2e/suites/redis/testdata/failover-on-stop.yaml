          lifecycle:
            preStop:
              exec:
                command:
                  - bash
                  - -c
                  - |
                    . /etc/redis/common.sh
                    sentinel=sentinel-0.sentinel.$NAMESPACE.svc.cluster.local
                    ask_server() { REDISCLI_AUTH=$REDIS_PASSWORD redis-cli "$@"; }
                    primary() { ask_server role | grep -qx master; }
                    run_ids() {
                      for n in 0 1 2; do ask_server -h "redis-$n.$domain" info server; done |
                        sed -n 's/^run_id:\([0-9a-f]*\).*/\1/p'
                    }
                    # A Sentinel can take 15 s to notice that a replica has restarted.
                    # A failover to that replica hangs if it begins any sooner.
                    knows_both_replicas() {
                      [[ $(ask_sentinel "$sentinel" sentinel replicas mymaster | grep -cxF "$(run_ids)") == 2 ]]
                    }
                    primary || exit 0
                    until knows_both_replicas && ask_sentinel "$sentinel" sentinel failover mymaster; do sleep 1; done
                    while primary; do sleep 1; done
