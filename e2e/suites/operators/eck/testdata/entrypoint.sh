#!/bin/sh
# ECK's own configuration has the paths, and its pods can write only to their volumes, of which /tmp is one.
export ES_JAVA_HOME="$LAB_JAVA_HOME" ES_PATH_CONF="$LAB_STATE/config" ES_TMPDIR=/tmp
export ES_JAVA_OPTS="-XX:-AlwaysPreTouch -Xms256m -Xmx256m"
exec "$LAB_HOME/bin/elasticsearch"
