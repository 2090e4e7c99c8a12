#!/bin/sh
export ES_JAVA_HOME="$LAB_JAVA_HOME" ES_PATH_CONF="$LAB_STATE/config" ES_TMPDIR="$LAB_STATE/tmp"
export CLI_JAVA_OPTS=-XX:TieredStopAtLevel=1
export ES_JAVA_OPTS="-Djava.io.tmpdir=$ES_TMPDIR -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:-AlwaysPreTouch \
  -Des.networkaddress.cache.ttl=1 -Des.networkaddress.cache.negative.ttl=1 ${ES_JAVA_OPTS:--Xms384m -Xmx384m}"
mkdir -p "$ES_TMPDIR"
exec "$LAB_HOME/bin/elasticsearch" -Epath.data="$LAB_STATE/data" -Epath.logs="$LAB_STATE/logs" "$@"
