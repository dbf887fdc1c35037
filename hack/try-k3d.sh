#!/bin/bash
# Checks nodefit on the real k3d, with no admission policy. It uses your own Docker, k3d, kubectl, jq and nodefit.
#
#   hack/try-k3d.sh K3S_TAG    such as v1.35.5-k3s1
set -euo pipefail
readonly cluster=nodefit-try gi=$((1 << 30))
readonly server=k3d-$cluster-server-0 agent=k3d-$cluster-agent-0
KUBECONFIG=$(mktemp)
export KUBECONFIG

# expect WANTED COMMAND...: waits up to a minute for that output.
expect() {
  local found
  for _ in {1..60}; do
    found=$("${@:2}") && [[ $found == "$1" ]] && return
    sleep 1
  done
  echo "${*:2} printed '$found', and not '$1'" >&2
  return 1
}

memory_in_stats() {
  kubectl get --raw "/api/v1/nodes/$1/proxy/stats/summary" | jq '.node.memory | .availableBytes + .workingSetBytes'
}
allocatable() { kubectl get node "$1" --output 'jsonpath={.status.allocatable.cpu} {.status.allocatable.memory}'; }
pods() { kubectl get pods --namespace kube-system --selector k8s-app=kube-dns --output 'jsonpath={..metadata.uid}'; }
runs() { docker inspect --format '{{.State.StartedAt}}' "$server" "$agent"; }

k3d cluster create $cluster --image "rancher/k3s:$1" --agents 1 --agents-memory 1g --wait
trap 'k3d cluster delete $cluster; rm "$KUBECONFIG"' EXIT
expect 1 kubectl get --namespace kube-system deployment/coredns --output 'jsonpath={.status.readyReplicas}'
found=$(allocatable "$agent") dns=$(pods) first_runs=$(runs)

(nodefit set --cpus 1.5 --memory 2g || true) 2>&1 | grep AllowNodeRestart
for node in "$server" "$agent"; do expect $((2 * gi)) memory_in_stats "$node"; done
expect "$first_runs" runs

nodefit set --kubelet-sync allow-node-restart --pod-view node --timeout 6m
sleep 15 # A kubelet that disagreed would have reset its Node by now.
for node in "$server" "$agent"; do expect '1500m 1948Mi' allocatable "$node"; done
expect "$dns" pods
kubectl run viewer --image busybox -- sleep inf
expect 1 kubectl exec viewer -- grep -c '^MemTotal: *2097152 kB' /proc/meminfo
nodefit status --check

nodefit delete --all --timeout 6m
expect "$found" allocatable "$agent"
