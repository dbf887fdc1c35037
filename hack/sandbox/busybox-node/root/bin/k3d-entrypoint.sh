#!/bin/sh
# Stands in for k3d's entrypoint: the hooks, then k3s. A server at once uncordons itself with kubectl, which is the same
# program. One that is told to stop drains itself first.
set -eu
for hook in /bin/k3d-entrypoint-*.sh; do "$hook"; done
/bin/k3s "$@" &
k3s=$! role=$1
[ "$role" != server ] || until kubectl uncordon "$(hostname)"; do sleep 3; done
trap '[ "$role" != server ] || date >>/var/log/drains; kill $k3s; wait $k3s' TERM INT
wait $k3s
