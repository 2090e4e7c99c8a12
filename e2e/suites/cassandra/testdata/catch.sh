#!/bin/sh
# Stands before nodetool, and hangs once: before or after a drain, as /tmp/catch says.
PATH=${PATH#*:}
hang() {
  if [ "$(cat /tmp/catch 2>/dev/null)" = "$1" ]; then
    mv /tmp/catch /tmp/caught
    exec sleep 600
  fi
}
case "$*" in
*drain) hang before && nodetool "$@" && hang after ;;
*) exec nodetool "$@" ;;
esac
