#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "nodefit/capacity/policy.h"
#include "nodefit/kube/cache.h"
#include "reconcile/environment.h"

namespace nodefit::controller {

/// Told of a Node that changed in a way that matters. With an empty name, any Node of any cluster may have.
using NodeListener = std::function<void(const std::string& clusterId, const std::string& nodeName)>;

/// A real cluster: one connection and one cache, however many profiles and Secrets lead to it.
class KubeCluster final : public Cluster {
 public:
  KubeCluster(std::string identity, kube::Connection connection, NodeListener listener);
  ~KubeCluster() override;

  [[nodiscard]] const std::string& id() const override { return id_; }
  [[nodiscard]] plan::Snapshot<api::Node> nodes() const override { return cache.all(); }
  [[nodiscard]] NodePointer node(const std::string& name) const override { return cache.find(name); }
  Result<> ping() override;
  Result<> refresh(const std::string& nodeName) override;
  Result<api::Pods> pods(const std::string& nodeName) override;
  Result<api::Pods> recentPods(const std::string& nodeName) override;
  Result<api::Pods> allPods(const std::string& nodeName) override;
  Result<NodePointer> write(const api::Node& node, const plan::NodeUpdate& target) override;
  Result<NodePointer> relabel(const api::Node& node, const api::Node::Labelling& labelling) override;
  Result<> removeUnsizedTaint(const std::string& nodeName) override;
  Result<std::vector<api::Volume>> volumes() override;
  Result<> cordon(const api::Node& node) override;
  Result<> evict(const api::Pod& pod) override;
  Result<> remove(const api::Node& node) override;
  Result<bool> ensurePolicy(const std::string& nodeName) override { return policy_.ensure(nodeName); }
  Result<bool> expectPolicy() override;
  void distrustPolicy() override { policy_.distrust(); }
  Result<bool> ensureTolerations(const std::vector<api::Meta>& profiles) override {
    return capacity::ensureTolerations(client, profiles);
  }
  void installPolicyAhead() { policy_.installAhead(); }

  kube::Client client;
  kube::Cache<api::Node> cache;

 private:
  const std::string id_;
  capacity::PolicyKeeper policy_{client};
  std::mutex mutex_;
  std::optional<bool> policyExpected_;
};

}  // namespace nodefit::controller
