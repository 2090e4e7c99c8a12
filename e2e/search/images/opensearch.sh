#!/bin/sh
# Starts the server as bin/opensearch does, but without the four helper JVMs and
# the security agent, which take longer than the server itself.
# shellcheck disable=SC2086 # The options are several words.
exec "$LAB_JAVA_HOME/bin/java" "@$LAB_STATE/config/jvm.options" "$LAB_CLASS_ARCHIVE" ${OPENSEARCH_JAVA_OPTS:--Xmx256m} \
  --enable-native-access=ALL-UNNAMED -Djava.locale.providers=SPI,CLDR \
  -Dlog4j2.disable.jmx=true -Dlog4j.shutdownHookEnabled=false \
  -Dopensearch.networkaddress.cache.ttl=1 -Dopensearch.networkaddress.cache.negative.ttl=1 \
  -Dopensearch.path.home="$LAB_HOME" -Dopensearch.path.conf="$LAB_STATE/config" -Dopensearch.distribution.type=tar \
  -cp "$LAB_HOME/lib/*" org.opensearch.bootstrap.OpenSearch \
  -Epath.data="$LAB_STATE/data" -Epath.logs="$LAB_STATE/logs" "$@"
