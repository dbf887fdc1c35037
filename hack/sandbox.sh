#!/bin/bash
# Real clusters of node containers, on a Docker Engine of their own, in a network namespace and a cgroup of their own.
# Nothing here touches another engine or cluster, or needs an image registry.
#
#   up                                      start the engine and etcd
#   cluster NAME policy|plain               start a control plane, with or without the admission policy
#   node CLUSTER NAME TOOL [DOCKER_FLAG...] start a stand-in for a node of kind, capd, minikube, k3d, k3s, k0s or none; or,
#                                           with kind-image, kind's own node image. K3S_ARGUMENTS replaces "agent"
#   kind-image                              build the node image for `kind create cluster`, and print its name
#   podman                                  start Podman; SANDBOX_ENGINE=podman then puts nodes there
#   stop|start SERVICE                      such as dockerd or NAME-apiserver
#   run COMMAND...                          run inside, with KUBECONFIG (the first cluster), DOCKER_HOST and kind
#   down                                    stop it all; images and downloads are kept
set -euo pipefail
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
become_root "$@"
# shellcheck source=hack/sandbox/services.sh
source "$ROOT/hack/sandbox/services.sh"
# shellcheck source=hack/sandbox/engines.sh
source "$ROOT/hack/sandbox/engines.sh"
# shellcheck source=hack/sandbox/clusters.sh
source "$ROOT/hack/sandbox/clusters.sh"
# shellcheck source=hack/sandbox/kind.sh
source "$ROOT/hack/sandbox/kind.sh"

unset DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
export KUBECONFIG=$SANDBOX_STATE/kubeconfig KUBECACHEDIR=$SANDBOX_STATE/kube-cache
export DOCKER_HOST=unix://$SANDBOX_STATE/engine/docker.sock
export CONTAINERS_CONF=$SANDBOX_STATE/containers.conf CONTAINERS_STORAGE_CONF=$SANDBOX_STATE/storage.conf

up() {
  [[ ! -e /run/netns/$NODEFIT_SANDBOX ]] || die "the sandbox $NODEFIT_SANDBOX is already up"
  down
  mkdir -p "$SANDBOX_STATE"/{engine,services}
  ip netns add "$NODEFIT_SANDBOX"
  ip -netns "$NODEFIT_SANDBOX" link set lo up
  launch etcd etcd --data-dir "$SANDBOX_STATE/etcd" --unsafe-no-fsync
  start_docker
  build_node_image
  build_busybox_node_image
}

down() {
  remove_containers
  local file
  [[ ! -e $SANDBOX_STATE/services/dockerd.pid ]] || stop_service dockerd # Before the containerd beneath it.
  for file in "$SANDBOX_STATE"/services/*.pid; do
    [[ ! -e $file ]] || stop_service "$(basename "$file" .pid)"
  done
  [[ ! -e /run/netns/$NODEFIT_SANDBOX ]] || ip netns delete "$NODEFIT_SANDBOX"
  findmnt --list --noheadings --output TARGET | awk -v top="$SANDBOX_HOME/" 'index($0, top) == 1' | sort -r | xargs -r umount --lazy
  find /sys/fs/cgroup/{,*/}"$NODEFIT_SANDBOX" -depth -type d -delete 2>/dev/null || true
  rm -rf "$SANDBOX_STATE"
}

action=${1:-}
shift || true
case $action in
  up | down) "$action" ;;
  cluster) start_cluster "$@" ;;
  node) start_node "$@" ;;
  kind-image) build_kind_image && kind_image ;;
  podman) start_podman ;;
  stop) stop_service "$1" ;;
  start) start_service "$1" ;;
  run) PATH=$ROOT/hack/sandbox/bin:$PATH exec nsenter --net="/run/netns/$NODEFIT_SANDBOX" "$@" ;;
  *) usage && exit 2 ;;
esac
