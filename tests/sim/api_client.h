#pragma once

#include <functional>

#include "calls.h"

namespace nodefit::sim {

/// A watch cache that lags for as long as nobody delivers to it, and takes in the answers to our own writes.
template <class T>
class LaggingCache {
 public:
  using Pointer = std::shared_ptr<const T>;
  using Listener = std::function<void(const std::string& name, const T* before, const T* after)>;

  LaggingCache(const Table<T>& table, Listener listener) : table_(table), listener_(std::move(listener)) {}

  [[nodiscard]] Pointer find(const std::string& name) const {
    return entries_.contains(name) ? entries_.at(name).first : nullptr;
  }
  [[nodiscard]] std::vector<Pointer> all() const {
    std::vector<Pointer> objects;
    for (const auto& [name, entry] : entries_) {
      if (entry.first) objects.push_back(entry.first);
    }
    return objects;
  }

  [[nodiscard]] bool isUpToDate() const { return delivered_ == table_.changes.size(); }

  void list() {
    for (const auto& [name, object] : table_.objects) remember(name);
    delivered_ = table_.changes.size();
  }
  void remember(const std::string& name) { store(name, table_.find(name), table_.changes.size()); }
  void deliver(std::size_t most) {
    for (; most > 0 && delivered_ < table_.changes.size(); --most) {
      const auto& change = table_.changes[delivered_++];
      store(change.name, change.object, delivered_);
    }
  }

 private:
  void store(const std::string& name, const Pointer& object, std::size_t version) {
    auto& [known, knownVersion] = entries_[name];
    if (knownVersion >= version) return;
    knownVersion = version;
    const Pointer before = std::exchange(known, object);
    if (before != object) listener_(name, before.get(), object.get());
  }

  const Table<T>& table_;
  Listener listener_;
  std::map<std::string, std::pair<Pointer, std::size_t>> entries_;
  std::size_t delivered_ = 0;
};

/// One process's view of the model's API server.
class ApiClient final : public controller::Store, public controller::Cluster, public controller::Clusters {
 public:
  /// `wake` is told of each change, with the name of a binding that needs a look, or "".
  ApiClient(Model& model, Calls& calls, const std::function<void(const std::string&)>& wake);

  void deliver(Dice& dice, bool everything);
  [[nodiscard]] bool isUpToDate() const;
  /// Whether the nodes' cluster is one that has gone out of reach, while the profiles' answers.
  bool clusterIsOut = false;

  [[nodiscard]] plan::Snapshot<api::Profile> profiles() const override { return profiles_.all(); }
  [[nodiscard]] plan::Snapshot<api::Binding> bindings() const override { return bindings_.all(); }
  [[nodiscard]] controller::BindingPointer binding(const std::string& name) const override {
    return bindings_.find(name);
  }
  Result<> refreshBinding(const std::string& name) override;
  Result<> create(const std::string& name, const api::Assignment& assignment) override;
  Result<> assign(const api::Binding& binding, const api::Assignment& assignment) override;
  Result<> remove(const api::Binding& binding) override;
  Result<> writeStatus(const api::Profile& profile, const plan::Summary& summary) override;
  Result<> writeStatus(const api::Binding& binding, const api::BindingStatus& status,
                       const api::Condition& condition) override;
  Result<controller::ProfilePointer> setFinalizer(const api::Profile& profile, bool present) override;
  Result<controller::BindingPointer> setFinalizer(const api::Binding& binding, bool present) override;
  Result<controller::BindingPointer> writeOriginals(const api::Binding& binding,
                                                    const std::vector<api::Originals>& originals) override;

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
  Result<bool> ensurePolicy(const std::string& /*nodeName*/) override { return model_.servesPolicy; }
  Result<bool> expectPolicy() override { return model_.servesPolicy; }
  void distrustPolicy() override {}

  api::Checked<std::shared_ptr<Cluster>> resolve(const std::optional<api::KubeConfigRef>& /*ref*/) override;
  api::Checked<std::shared_ptr<Cluster>> resolve(const api::Assignment& assignment) override {
    return resolve(assignment.kubeConfig);
  }
  [[nodiscard]] bool isGone(const api::Assignment& /*assignment*/) const override { return false; }
  void retainOnly(const std::set<api::KubeConfigRef>& /*refs*/) override {}

 private:
  enum class Precondition : std::uint8_t { Uid, Version };
  template <class T>
  Result<std::shared_ptr<const T>> update(Table<T>& table, LaggingCache<T>& cache, const T& seen,
                                          Precondition precondition, const std::string& what, const auto& change);

  Model& model_;
  Calls& calls_;
  const std::string id_ = kClusterId;
  LaggingCache<api::Profile> profiles_;
  LaggingCache<api::Binding> bindings_;
  LaggingCache<api::Node> nodes_;
};

}  // namespace nodefit::sim
