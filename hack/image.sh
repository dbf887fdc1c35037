#!/bin/bash
# Builds the Dockerfile with no registry, from a binary that was built on this machine. It uses your own Docker,
# and the busybox that `hack/install.sh cluster` unpacks.
#
#   hack/image.sh [BINARY [TAG]]    default: build/nodefit, and nodefit:VERSION
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
binary=${1:-$root/build/nodefit}
tag=${2:-$("$binary" --version | tr ' ' :)}
builder=$(mktemp -d)
trap 'rm -rf "$builder"' EXIT

"$root/hack/image-root.sh" "$binary" "$builder/image"
install -D "${NODEFIT_CACHE:-/var/cache/nodefit}/unpacked/bin/busybox" "$builder/bin/sh"
base=$(tar -c --owner 0 --group 0 -C "$builder" . | docker import -)
DOCKER_BUILDKIT=0 docker build --quiet --network none --build-arg "BUILDER=$base" --tag "$tag" "$root"
