#!/bin/bash
# Ready means loaded, and either the primary or linked to it.
state=$(REDISCLI_AUTH=$REDIS_PASSWORD redis-cli info persistence replication)
grep -q '^loading:0' <<<"$state" && grep -qE '^(role:master|master_link_status:up)' <<<"$state"
