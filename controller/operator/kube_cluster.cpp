#include "operator/kube_cluster.h"

#include <nlohmann/json.hpp>

#include "nodefit/capacity/node_service.h"
#include "nodefit/capacity/node_status.h"

namespace nodefit::controller {

KubeCluster::KubeCluster(std::string identity, kube::Connection connection, NodeListener listener)
    : client(std::move(connection)),
      cache(client, capacity::nodeCollection(), api::decodeNode,
            [this, tell = std::move(listener)](const auto& before, const auto& after) {
              if (before && after && before->state == after->state) return;
              const auto& changed = after ? after : before;
              tell(id_, changed ? changed->name : "");
            }),
      id_(std::move(identity)) {}

KubeCluster::~KubeCluster() {
  client.close();
  cache.stop();
}

Result<> KubeCluster::ping() {
  TRY(kube::clusterIdentity(client));
  return {};
}

Result<> KubeCluster::refresh(const std::string& nodeName) {
  TRY(cache.remember(client.get(capacity::nodeCollection().item(nodeName))));
  return {};
}

Result<api::Pods> KubeCluster::pods(const std::string& nodeName) {
  return capacity::readPods(client, nodeName, capacity::Phases::Unfinished, /*mayLag=*/false);
}

Result<api::Pods> KubeCluster::recentPods(const std::string& nodeName) {
  return capacity::readPods(client, nodeName, capacity::Phases::Unfinished, /*mayLag=*/true);
}

Result<api::Pods> KubeCluster::allPods(const std::string& nodeName) {
  return capacity::readPods(client, nodeName, capacity::Phases::All, /*mayLag=*/true);
}

Result<NodePointer> KubeCluster::write(const api::Node& node, const plan::NodeUpdate& target) {
  return cache.remember(capacity::writeResources(client, node, target.mark, target.resources));
}

Result<NodePointer> KubeCluster::relabel(const api::Node& node, const api::Node::Labelling& labelling) {
  return cache.remember(client.patch(capacity::nodeCollection().item(node.name), api::labellingPatch(node, labelling)));
}

Result<> KubeCluster::removeUnsizedTaint(const std::string& nodeName) {
  TRY(cache.remember(capacity::removeUnsizedTaint(client, nodeName)));
  return {};
}

Result<std::vector<api::Volume>> KubeCluster::volumes() { return capacity::readVolumes(client); }

Result<> KubeCluster::cordon(const api::Node& node) {
  TRY(cache.remember(capacity::cordon(client, node)));
  return {};
}

Result<> KubeCluster::evict(const api::Pod& pod) { return capacity::evict(client, pod); }

Result<> KubeCluster::remove(const api::Node& node) {
  const Result<Value> removed = client.remove(capacity::nodeCollection().item(node.name), node.state.uid);
  if (!failedWith(removed, ErrorKind::NotFound)) TRY(removed);
  return {};
}

Result<bool> KubeCluster::expectPolicy() {
  const std::scoped_lock lock(mutex_);
  if (!policyExpected_) policyExpected_ = TRY(capacity::policyCanBeHad(client));
  return *policyExpected_;
}

}  // namespace nodefit::controller
