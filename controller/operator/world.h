#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "nodefit/kube/work_queue.h"
#include "nodefit/plan/decision.h"
#include "nodefit/runtime/inventory.h"
#include "operator/clusters.h"

namespace nodefit::controller {

/// Where the cluster and the engines are: the flags that every command takes.
struct Target {
  std::string kubeconfig;
  std::string context;
  std::vector<std::string> runtimeEndpoints;
  bool matchUnlabeled = false;
};

/// Profiles compete for nodes and CPUs, so they are all reconciled together, under one key.
inline constexpr const char* kAllProfiles = "all";

/// Live caches of everything that we act on, and the two queues that their changes feed. It writes nothing.
class World {
 public:
  static Result<std::unique_ptr<World>> connect(const Target& target, const std::stop_token& stop);
  World(kube::Connection management, std::string identity, const std::vector<runtime::EngineEndpoint>& endpoints,
        bool matchUnlabeled);
  ~World() { close(); }

  /// Waits until the caches are filled and each engine has been tried. Without CRDs there are no profiles or bindings.
  Result<> fill(bool withCrds, const std::stop_token& stop);
  /// Cancels every call, running or future, to the clusters and the engines.
  void close();

  /// The present state, as the planner takes it, with these profiles.
  plan::Fleet fleet(plan::Snapshot<api::Profile> candidates);
  /// The same, once each workload cluster has been reached or has failed.
  plan::Fleet settledFleet(const plan::Snapshot<api::Profile>& candidates, const std::stop_token& stop);

  const kube::Connection connection;
  const std::string owner;  ///< The management cluster's identity.
  kube::Client client;
  kube::WorkQueue profileQueue{"noderesourceprofile"};
  kube::WorkQueue bindingQueue{"noderesourcebinding"};
  kube::Cache<api::Profile> profiles;
  kube::Cache<api::Binding> bindings;
  Clusters clusters;
  runtime::Inventory inventory;

 private:
  void onBinding(const api::Binding* before, const api::Binding* after);
  void onNode(const std::string& clusterId, const std::string& nodeName);
  void onContainer(const runtime::Container* container);
  NodeListener nodeListener();
};

}  // namespace nodefit::controller
