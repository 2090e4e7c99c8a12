#!/bin/bash
# Cassandra opens its client port only once it has joined, and closes it when it is drained.
: <>"/dev/tcp/$POD_IP/9042" && rm -f /var/lib/cassandra/joining && : >/run/cassandra/served
