#!/bin/bash
# Builds nodefit, makes a kind cluster in a sandbox, sizes its workers, and restores them.
#
#   hack/demo.sh [--keep]    --keep leaves the cluster up
set -euo pipefail
export NODEFIT_SANDBOX=${NODEFIT_SANDBOX:-nodefit-demo}
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
case ${1:-} in
  '' | --keep) ;;
  -h | --help) usage && exit ;;
  *) usage && exit 2 ;;
esac
become_root "$@"
cd "$ROOT"
PATH=$ROOT/build:$PATH

inside() { hack/sandbox.sh run "$@"; }

show() {
  printf '\n$ %s\n' "$*"
  inside "$@"
}

show_nodes() {
  inside kubectl get nodes --output \
    'custom-columns=NODE:.metadata.name,CPU:.status.capacity.cpu,MEMORY:.status.capacity.memory,ALLOCATABLE CPU:.status.allocatable.cpu,ALLOCATABLE MEMORY:.status.allocatable.memory'
}

hack/install.sh build cluster kind
step "Building"
build build
step "Starting a cluster"
start_sandbox
show kind create cluster --config examples/clusters/kind.yaml
inside kubectl wait --for=condition=Ready nodes --all --timeout=2m >/dev/null

step "Before: each node claims the whole host"
show_nodes
show nodefit apply -f examples/small-workers.yaml
step "After"
show_nodes
show nodefit status

step "A pod that asks for 4Gi stays Pending"
inside kubectl run big --image nodefit.test/busybox:1 --override-type strategic \
  --overrides '{"spec": {"containers": [{"name": "big", "resources": {"requests": {"memory": "4Gi"}}}]}}'
inside kubectl wait --for=condition=PodScheduled=false pod/big >/dev/null
inside kubectl get pod big --output 'jsonpath={.status.phase}: {.status.conditions[0].message}{"\n"}'
inside kubectl delete pod big >/dev/null

step "Restoring"
show nodefit delete small-workers
echo
show_nodes

if [[ ${1:-} == --keep ]]; then
  trap - EXIT
  step "The cluster is still up"
  echo "A shell with kubectl and kind:    NODEFIT_SANDBOX=$NODEFIT_SANDBOX hack/sandbox.sh run bash"
  echo "Then, for example:                build/nodefit plan -f examples/small-workers.yaml"
  echo "To take it down:                  NODEFIT_SANDBOX=$NODEFIT_SANDBOX hack/sandbox.sh down"
fi
