#include "nodefit/plan/fleet/kind_cluster.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

std::string_view otherToolsWay(const api::Node& node) {
  const std::string& provider = node.state.providerId;
  if (provider.starts_with("k3s://")) return "this is k3s; add a node with `k3d node create NAME --cluster CLUSTER`";
  if (provider.starts_with("docker://")) return "this is Cluster API; scale its MachineDeployment";
  if (node.state.labels.contains("minikube.k8s.io/name")) return "this is minikube; add one with `minikube node add`";
  return "kind did not make this one; add a node with the tool that did";
}

bool isUp(const api::Node& node) { return !node.state.isStopped && node.hasLiveKubelet(); }

/// The first by name, and one that is up before any that is not.
std::shared_ptr<const api::Node> firstOf(const Snapshot<api::Node>& nodes, const auto& isMeant) {
  std::shared_ptr<const api::Node> found;
  for (const auto& node : nodes) {
    if (isMeant(*node) && (!found || (!isUp(*found) && isUp(*node)))) found = node;
  }
  return found;
}

}  // namespace

api::Checked<KindCluster> kindClusterOf(const Snapshot<api::Node>& nodes, const Snapshot<api::Machine>& machines) {
  const auto isOfKind = [](const api::Node& node) { return node.state.providerId.starts_with("kind://"); };
  KindCluster cluster{.controlPlane =
                          firstOf(nodes, [&](const auto& node) { return isOfKind(node) && node.isControlPlane(); })};
  // kind://PROVIDER/CLUSTER/NAME
  const auto parts = split(cluster.controlPlane ? std::string_view(cluster.controlPlane->state.providerId) : "", '/');
  if (parts.size() != 5) {
    return api::refuse(api::Reason::Unsupported, "pools need a kind cluster, and {}",
                       otherToolsWay(nodes.empty() ? api::Node() : *nodes.front()));
  }
  cluster.provider = parts[2];
  cluster.name = parts[3];
  cluster.model = firstOf(nodes, [&](const api::Node& node) {
    const bool isOurs =
        std::ranges::any_of(machines, [&node](const auto& one) { return one->nodeName() == node.name; });
    return isOfKind(node) && !node.isControlPlane() && !isOurs && isUp(node);
  });
  if (!cluster.model) cluster.model = cluster.controlPlane;
  return cluster;
}

api::Checked<> checkHostRoom(const HostRoom& room, std::int64_t newWorkers) {
  // An idle worker holds 15, and a control plane 28.
  constexpr std::int64_t kInstancesOfANode = 16;
  // The engine copies the node image's /var for each node, and containerd unpacks the system pods' images there.
  constexpr api::Bytes kDiskOfANode = api::mebibytes(1024);
  const std::int64_t nodes = room.runningNodes + newWorkers;
  if (const std::int64_t needed = nodes * kInstancesOfANode; room.inotifyInstances < needed) {
    return api::refuse(api::Reason::ExceedsHost,
                       "{} nodes need about {} inotify instances, and the engine's host allows {}; run `sudo sysctl "
                       "fs.inotify.max_user_instances={}` there",
                       nodes, needed, room.inotifyInstances, std::max<std::int64_t>(needed * 2, 512));
  }
  if (const api::Bytes needed{newWorkers * kDiskOfANode.value}; room.freeDisk < needed) {
    return api::refuse(api::Reason::ExceedsHost,
                       "the engine's disk has {} free, and {} would take {}; free some, as with `docker system prune`",
                       api::roughly(room.freeDisk), counted(newWorkers, "new worker"), needed.text());
  }
  return {};
}

}  // namespace nodefit::plan
