#!/bin/sh
# Stands in for k3d's entrypoint: the hooks, then k3s. A server that is told to stop drains itself first.
set -eu
for hook in /bin/k3d-entrypoint-*.sh; do "$hook"; done
/bin/k3s "$@" &
k3s=$! role=$1
trap '[ "$role" != server ] || date >>/var/log/drains; kill $k3s; wait $k3s' TERM INT
wait $k3s
