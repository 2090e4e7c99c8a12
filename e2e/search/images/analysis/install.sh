#!/bin/sh
# Makes this folder a plugin of the Elasticsearch two folders up.
set -eu
jdk=$1 version=$2

"$jdk/bin/javac" -proc:none -classpath '../../lib/*' LabAnalysis.java
"$jdk/bin/jar" --create --file analysis.jar ./*.class
cat >plugin-descriptor.properties <<END
name=analysis
description=Analysers for the security index
classname=LabAnalysis
version=1
java.version=21
elasticsearch.version=$version
END
