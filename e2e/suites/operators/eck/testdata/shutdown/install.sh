#!/bin/sh
# Makes this folder a plugin of the Elasticsearch two folders up.
set -eu
jdk=$1 version=$2

"$jdk/bin/javac" -proc:none -classpath '../../lib/*' LabShutdown.java
"$jdk/bin/jar" --create --file shutdown.jar ./*.class
cat >plugin-descriptor.properties <<END
name=shutdown
description=The node shutdown API, for restarts
classname=LabShutdown
version=1
java.version=17
elasticsearch.version=$version
END
