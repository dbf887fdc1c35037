#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "operator/kube_cluster.h"

namespace nodefit::controller {

/// The management cluster and the workload clusters. Each Secret is followed by a thread of its own, so no call here
/// waits for a network, and a cluster that is down delays no other. Safe from any thread.
class KubeClusters final : public Clusters {
 public:
  KubeClusters(kube::Client& management, std::shared_ptr<KubeCluster> own, NodeListener listener);
  ~KubeClusters() override;

  api::Checked<std::shared_ptr<Cluster>> resolve(const std::optional<api::KubeConfigRef>& ref) override;
  api::Checked<std::shared_ptr<Cluster>> resolve(const api::Assignment& assignment) override;
  [[nodiscard]] bool isGone(const api::Assignment& assignment) const override;
  void retainOnly(const std::set<api::KubeConfigRef>& refs) override;

  [[nodiscard]] KubeCluster& own() const { return *own_; }
  /// The management cluster, and each workload cluster that answers.
  [[nodiscard]] std::vector<std::shared_ptr<KubeCluster>> inReach() const;
  /// Cancels every call to every cluster, running or future.
  void cancel();
  /// The same, and ends the threads.
  void close();

 private:
  struct Link;

  void follow(Link& link, const std::stop_token& stop);
  Result<std::shared_ptr<KubeCluster>> connect(Link& link, const std::stop_token& stop);
  std::shared_ptr<KubeCluster> attach(Link& link, const std::string& id, const kube::Connection& connection);

  kube::Client& management_;
  const std::shared_ptr<KubeCluster> own_;
  const NodeListener listener_;
  mutable std::mutex mutex_;
  bool closed_ = false;
  std::map<api::KubeConfigRef, std::unique_ptr<Link>> links_;
};

}  // namespace nodefit::controller
