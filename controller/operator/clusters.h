#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "nodefit/api/binding.h"
#include "nodefit/capacity/policy.h"
#include "nodefit/kube/cache.h"

namespace nodefit::controller {

/// Told of a Node that changed in a way that matters. With an empty name, any Node of any cluster may have.
using NodeListener = std::function<void(const std::string& clusterId, const std::string& nodeName)>;

/// One cluster whose nodes we size: one connection and one cache, however many profiles and Secrets lead to it.
struct Cluster {
  Cluster(std::string identity, kube::Connection connection, NodeListener listener);
  ~Cluster() { client.close(); }

  const std::string id;
  kube::Client client;
  capacity::PolicyKeeper policy{client};
  kube::Cache<api::Node> nodes;
};

/// The management cluster and the workload clusters. Each Secret is followed by a thread of its own, so no call here
/// waits for a network, and a cluster that is down delays no other. Safe from any thread.
class Clusters {
 public:
  Clusters(kube::Client& management, std::shared_ptr<Cluster> own, NodeListener listener);
  ~Clusters();

  [[nodiscard]] Cluster& own() const { return *own_; }
  /// Progressing while the first attempt to connect is under way. No reference means the management cluster.
  api::Judged<std::shared_ptr<Cluster>> resolve(const std::optional<api::KubeConfigRef>& ref);
  /// The cluster of an assignment, by any Secret that leads to it.
  api::Judged<std::shared_ptr<Cluster>> resolve(const api::Assignment& assignment);
  /// Whether the assignment's Secret has been deleted, or now leads to another cluster.
  [[nodiscard]] bool isGone(const api::Assignment& assignment) const;
  /// Disconnects from what is no longer referred to.
  void retainOnly(const std::set<api::KubeConfigRef>& refs);
  /// Cancels every call to every cluster, running or future.
  void close();

 private:
  struct Link;

  void follow(Link& link, const std::stop_token& stop);
  Result<std::shared_ptr<Cluster>> connect(Link& link, const std::stop_token& stop);
  std::shared_ptr<Cluster> attach(Link& link, const std::string& id, const kube::Connection& connection);

  kube::Client& management_;
  const std::shared_ptr<Cluster> own_;
  const NodeListener listener_;
  mutable std::mutex mutex_;
  bool closed_ = false;
  std::map<api::KubeConfigRef, std::unique_ptr<Link>> links_;
};

}  // namespace nodefit::controller
