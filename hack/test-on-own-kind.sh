#!/bin/bash
# Runs the kind tests with your own kind, Docker, kubectl and python3 (with pytest and PyYAML), and no sandbox.
#
#   hack/test-on-own-kind.sh IMAGE [PYTEST_ARGUMENT...]    IMAGE is a node image, such as kindest/node:v1.36.1
#
# It tests build/nodefit, unless NODEFIT_BINARY names another. The tests restore and remove node containers, so it
# refuses an engine that has any.
set -euo pipefail
cd "$(dirname "$0")/.."

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

[[ ${1:--} != -* ]] || { sed -n '2,/^[^#]/s/^# \?//p' "$0" && exit 2; }
for label in io.x-k8s.kind.cluster k3d.cluster created_by.minikube.sigs.k8s.io talos.owned; do
  nodes=$(docker ps --all --filter "label=$label" --format '{{.Names}}')
  [[ -z $nodes ]] || die "this Docker has node containers (${nodes//$'\n'/, }); delete their clusters first"
done
endpoint=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
[[ $endpoint == unix://* ]] || die "Docker is at $endpoint, and the tests need its socket on this machine"

SANDBOX_STATE=$(mktemp -d)
trap 'rm -rf "$SANDBOX_STATE"' EXIT
export SANDBOX_STATE NODEFIT_NODE_IMAGE=$1 DOCKER_HOST=$endpoint KUBECONFIG=$SANDBOX_STATE/kubeconfig
mkdir "$SANDBOX_STATE/engine"
ln -s "${endpoint#unix://}" "$SANDBOX_STATE/engine/docker.sock"

readonly workload=nodefit.test/busybox:1
if ! docker image inspect $workload &>/dev/null; then
  printf '%s\n' 'FROM busybox' 'CMD ["/bin/sleep", "inf"]' | docker build --tag $workload -
fi
"${PYTHON:-python3}" -B -m pytest -q tests/kind "${@:2}"
