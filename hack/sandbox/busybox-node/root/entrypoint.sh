#!/bin/sh
# Stands in for the entrypoint of k0s's image.
set -eu
/bin/k3d-entrypoint-confine.sh
exec "$@"
