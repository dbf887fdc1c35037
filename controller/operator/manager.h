#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "nodefit/kube/work_queue.h"
#include "nodefit/plan/fleet/decision.h"
#include "nodefit/runtime/inventory.h"
#include "operator/clusters.h"
#include "operator/kind_provisioner.h"
#include "operator/kinds.h"
#include "operator/live_engines.h"
#include "operator/resources.h"
#include "reconcile/reconcilers.h"

namespace nodefit::controller {

/// Where the cluster and the engines are: the flags that every command takes.
struct Target {
  std::string kubeconfig;
  std::string context;
  std::vector<std::string> runtimeEndpoints;
  bool matchUnlabeled = false;
};

/// Live caches of everything that we act on, and the queues that their changes feed.
class Manager {
 public:
  static Result<std::unique_ptr<Manager>> connect(const Target& target, const std::stop_token& stop);
  Manager(kube::Connection management, std::string identity, std::unique_ptr<runtime::Inventory> started);
  ~Manager();

  /// Waits until the caches are filled and each engine has been tried.
  Result<> fill(Crds served, const std::stop_token& stop);
  /// For a cluster that does not serve pools yet: fills their caches as soon as it does.
  void awaitPools();
  /// In place of `fill`, for a command that only looks: the caches get what there is now, and no watch is opened.
  Result<> readOnce(const std::stop_token& stop);
  /// Cancels every call, running or future, to the clusters and the engines.
  void cancel();
  /// Does so as soon as a stop is requested, so that no wait outlasts a signal.
  void cancelOn(const std::stop_token& stop) {
    onStop_.emplace(stop, [this] { cancel(); });
  }

  /// The present state with these profiles, once each workload cluster has been reached or has failed.
  plan::Fleet settledFleet(const plan::Snapshot<api::Profile>& candidates, const std::stop_token& stop);

  /// The work queue of one of `kLoops`.
  [[nodiscard]] kube::WorkQueue& queueOf(std::string_view loop) const { return *queues.at(loop); }

  const kube::Connection connection;
  const std::string owner;  ///< The management cluster's identity.
  kube::Client client;
  const std::map<std::string_view, std::unique_ptr<kube::WorkQueue>> queues;
  KubeStore<api::Profile> profiles;
  KubeStore<api::Binding> bindings;
  KubeStore<api::Pool> pools;
  KubeStore<api::Machine> machines;
  KubeStore<plan::Journal> journals;  ///< Not watched.
  const Triggers triggers{bindings, machines,
                          [this](std::string_view loop, const std::string& key) { enqueue(loop, key); }};
  KubeClusters clusters;
  const std::unique_ptr<runtime::Inventory> inventory;
  LiveEngines engines{*inventory};
  KindProvisioner provisioner{*inventory};
  const Environment environment{owner, profiles, bindings, pools, machines, clusters, engines, provisioner};

 private:
  void enqueue(std::string_view loop, const std::string& key) const;
  [[nodiscard]] NodeListener nodeListener() const;

  std::optional<std::stop_callback<std::function<void()>>> onStop_;
  std::jthread poolWaiter_;
};

}  // namespace nodefit::controller
