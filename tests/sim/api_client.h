#pragma once

#include "model_store.h"
#include "reconcile/reconcilers.h"

namespace nodefit::sim {

/// One process's view of the model's API server.
class ApiClient final : public controller::Cluster, public controller::Clusters {
 public:
  /// `enqueue` gets the keys that each change wakes.
  ApiClient(Model& model, Calls& calls, const controller::Enqueue& enqueue = [](auto /*loop*/, const auto& /*key*/) {});

  void deliver(Dice& dice, bool everything);
  [[nodiscard]] bool isUpToDate() const;

  [[nodiscard]] const std::string& id() const override { return id_; }
  [[nodiscard]] plan::Snapshot<api::Node> nodes() const override { return nodes_.all(); }
  [[nodiscard]] controller::NodePointer node(const std::string& name) const override { return nodes_.find(name); }
  Result<> ping() override { return calls_.read(Calls::To::ApiServer); }
  Result<> refresh(const std::string& nodeName) override;
  Result<api::Pods> pods(const std::string& nodeName) override;
  Result<api::Pods> recentPods(const std::string& nodeName) override { return pods(nodeName); }
  Result<api::Pods> allPods(const std::string& nodeName) override { return pods(nodeName); }
  Result<controller::NodePointer> write(const api::Node& node, const plan::NodeUpdate& target) override;
  Result<controller::NodePointer> relabel(const api::Node& node, const api::Node::Labelling& labelling) override;
  Result<> removeUnsizedTaint(const std::string& nodeName) override;
  Result<std::vector<api::Volume>> volumes() override;
  Result<> cordon(const api::Node& node) override;
  Result<> evict(const api::Pod& pod) override;
  Result<> remove(const api::Node& node) override;
  Result<bool> ensurePolicy(const std::string& /*nodeName*/) override { return model_.servesPolicy; }
  Result<bool> expectPolicy() override { return model_.servesPolicy; }
  void distrustPolicy() override {}
  Result<bool> ensureTolerations(const std::vector<api::Meta>& /*profiles*/) override { return true; }

  api::Checked<std::shared_ptr<Cluster>> resolve(const std::optional<api::KubeConfigRef>& /*ref*/) override;
  api::Checked<std::shared_ptr<Cluster>> resolve(const api::Assignment& assignment) override {
    return resolve(assignment.kubeConfig);
  }
  [[nodiscard]] bool isGone(const api::Assignment& /*assignment*/) const override { return false; }
  void retainOnly(const std::set<api::KubeConfigRef>& /*refs*/) override {}

  ModelStore<api::Profile> profiles;
  ModelStore<api::Binding> bindings;
  ModelStore<api::Pool> pools;
  ModelStore<api::Machine> machines;
  ModelStore<plan::Journal> journals;
  const controller::Triggers triggers;
  /// Whether the nodes' cluster is one that has gone out of reach, while the profiles' answers.
  bool clusterIsOut = false;

 private:
  Model& model_;
  Calls& calls_;
  const std::string id_ = kClusterId;
  LaggingCache<api::Node> nodes_;
};

}  // namespace nodefit::sim
