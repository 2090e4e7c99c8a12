          lifecycle:
            preStop:
              exec:
                command:
                  - bash
                  - -c
                  - |
                    . /etc/redis/common.sh
                    primary() { REDISCLI_AUTH=$REDIS_PASSWORD redis-cli role | grep -qx master; }
                    primary && ask_sentinel sentinel sentinel failover mymaster
                    while primary; do sleep 1; done
