#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nodefit/api/agent.h"
#include "nodefit/plan/fleet/decision.h"
#include "nodefit/plan/node/conclusion.h"
#include "nodefit/plan/node/machine_step.h"
#include "reconcile/store.h"

/// All that the reconcilers know of the outside. controller/operator implements it for real, and tests/sim as a model.
/// Everything here is safe from any thread.
namespace nodefit::controller {

using ProfilePointer = std::shared_ptr<const api::Profile>;
using BindingPointer = std::shared_ptr<const api::Binding>;
using NodePointer = std::shared_ptr<const api::Node>;

/// One cluster whose nodes we size.
class Cluster {
 public:
  virtual ~Cluster() = default;

  [[nodiscard]] virtual const std::string& id() const = 0;
  // These two read a cache, as the store does.
  [[nodiscard]] virtual plan::Snapshot<api::Node> nodes() const = 0;
  [[nodiscard]] virtual NodePointer node(const std::string& name) const = 0;

  virtual Result<> ping() = 0;
  /// Brings the cache up to date with one Node.
  virtual Result<> refresh(const std::string& nodeName) = 0;
  /// The node's unfinished pods, from the API server itself: a cache could miss one that was just scheduled.
  virtual Result<api::Pods> pods(const std::string& nodeName) = 0;
  /// The same as of a moment ago, which is quicker and will do for a report.
  virtual Result<api::Pods> recentPods(const std::string& nodeName) = 0;
  /// Those, and the finished ones too.
  virtual Result<api::Pods> allPods(const std::string& nodeName) = 0;

  virtual Result<NodePointer> write(const api::Node& node, const plan::NodeUpdate& target) = 0;
  /// Fails with Conflict if the Node has changed at all.
  virtual Result<NodePointer> relabel(const api::Node& node, const api::Node::Labelling& labelling) = 0;
  virtual Result<> removeUnsizedTaint(const std::string& nodeName) = 0;

  virtual Result<std::vector<api::Volume>> volumes() = 0;
  virtual Result<> cordon(const api::Node& node) = 0;
  /// Fails while a disruption budget forbids it.
  virtual Result<> evict(const api::Pod& pod) = 0;
  /// A Node that has gone already is no error.
  virtual Result<> remove(const api::Node& node) = 0;

  /// Whether the admission policy is at work, after installing or fixing it if need be.
  virtual Result<bool> ensurePolicy(const std::string& nodeName) = 0;
  /// What `ensurePolicy` would say. Changes nothing.
  virtual Result<bool> expectPolicy() = 0;
  /// Call when a Node's resources were reset, which a working policy would have prevented.
  virtual void distrustPolicy() = 0;
  /// Whether the policy that adds tolerations is at work, after installing it for these profiles if need be.
  virtual Result<bool> ensureTolerations(const std::vector<api::Meta>& profiles) = 0;
};

/// The management cluster and the workload clusters. No call waits for a network.
class Clusters {
 public:
  virtual ~Clusters() = default;

  /// Progressing while the first attempt to connect is under way. No reference means the management cluster.
  virtual api::Checked<std::shared_ptr<Cluster>> resolve(const std::optional<api::KubeConfigRef>& ref) = 0;
  /// The cluster of an assignment, by any Secret that leads to it.
  virtual api::Checked<std::shared_ptr<Cluster>> resolve(const api::Assignment& assignment) = 0;
  /// Whether the assignment's Secret has been deleted, or now leads to another cluster.
  [[nodiscard]] virtual bool isGone(const api::Assignment& assignment) const = 0;
  /// Disconnects from what is no longer referred to.
  virtual void retainOnly(const std::set<api::KubeConfigRef>& refs) = 0;
};

/// One node's container, for one thread at a time.
class NodeContainer {
 public:
  virtual ~NodeContainer() = default;

  [[nodiscard]] virtual const std::string& id() const = 0;
  [[nodiscard]] virtual const api::Host& host() const = 0;

  // These work on a node that cannot run a command.
  virtual Result<plan::ObservedContainer> inspect() = 0;
  virtual Result<api::Usage> usage(const api::Pods& pods) = 0;
  virtual Result<std::shared_ptr<const api::Hardware>> machine() = 0;
  virtual Result<api::Record> loadRecord() = 0;
  /// Returns the record as it is read back. An empty one is removed.
  virtual Result<api::Record> storeRecord(const api::Record& record) = 0;
  virtual Result<api::KubeletSettings> readKubeletSettings() = 0;
  /// Sets the limits that are present in `changes`. The engine's refusal is Failed.
  virtual Result<> resize(const api::Limits& current, const api::Limits& changes) = 0;
  /// Writes these settings first, if there are any. It does not wait for the node to come up.
  virtual Result<> restart(const std::optional<api::KubeletSettings>& settings) = 0;

  // These run a command in the node, and are Stuck or NodeUnresponsive where it cannot.
  /// `kubeletMinor` is 0 when the Node is out of sight.
  virtual Result<api::KubeletState> probeKubelet(int kubeletMinor) = 0;
  /// The record and the kubelet of a running node that is synced, from one command. It gives up soon.
  virtual Result<std::pair<api::Record, api::KubeletState>> quickProbe() = 0;
  virtual Result<api::KubeletHealth> pingKubelet() = 0;
  virtual Result<api::Preflight> preflight(const api::Limits& changes) = 0;
  virtual Result<api::Sample> sample() = 0;
  /// Returns the kubelet as it then is. One that does not recover gets its previous files, as KubeletSyncFailed.
  /// For a restart of the whole node, it only prepares that.
  virtual api::Checked<api::KubeletState> changeKubelet(const api::KubeletChange& change) = 0;
};

/// The node containers of every engine.
class Engines {
 public:
  virtual ~Engines() = default;

  /// The one container that is this node. Two candidates are a refusal.
  virtual api::Checked<std::shared_ptr<NodeContainer>> locate(const api::Node& node) = 0;
  /// Those that have this node's name, whether or not they are that node.
  virtual std::vector<std::shared_ptr<NodeContainer>> namedLike(const api::Node& node) = 0;
  /// The container that these originals are of. Null only if every engine is in reach and none has it.
  virtual api::Checked<std::shared_ptr<NodeContainer>> find(const api::Originals& originals) = 0;
  [[nodiscard]] virtual bool hasEngine(const std::string& engineId) const = 0;
  /// The CPUs of the node containers that have a cpuset, by ID.
  [[nodiscard]] virtual std::map<std::string, api::CpuSet> pinnedContainers(const std::string& engineId) const = 0;
};

/// Makes and removes the containers of Machines. Each call may be repeated. All but `inspect` and `create` go by the
/// container that the Machine's status names.
class Provisioner {
 public:
  virtual ~Provisioner() = default;

  /// Asks the engine itself. Absent if no container has the Machine's name.
  virtual Result<std::optional<plan::WorkerContainer>> inspect(const plan::KindCluster& cluster,
                                                               const api::Machine& machine) = 0;
  virtual Result<plan::HostRoom> measureHost(const plan::KindCluster& cluster) = 0;
  virtual Result<> create(const plan::KindCluster& cluster, const api::Machine& machine, const plan::Birth& birth) = 0;
  virtual Result<> start(const plan::KindCluster& cluster, const api::Machine& machine) = 0;
  virtual Result<> copyImages(const plan::KindCluster& cluster, const api::Machine& machine) = 0;
  /// Makes a token, and writes the files that a join needs. It runs no command in the worker, which may be booting.
  virtual Result<> prepareJoin(const plan::KindCluster& cluster, const api::Machine& machine,
                               plan::JoinOptions options) = 0;
  /// Returns when kubeadm has. Its refusal is Failed.
  virtual Result<> join(const plan::KindCluster& cluster, const api::Machine& machine) = 0;
  virtual Result<> revokeTokens(const plan::KindCluster& cluster, const api::Machine& machine) = 0;
  /// With its volume.
  virtual Result<> remove(const plan::KindCluster& cluster, const api::Machine& machine) = 0;
};

/// Logs, Events and metrics. Nothing here waits or fails.
class Recorder {
 public:
  virtual ~Recorder() = default;

  virtual void event(const api::Profile& profile, const plan::Event& event) = 0;
  virtual void concluded(const api::Binding& binding, const plan::Report& report,
                         const plan::Conclusion& conclusion) = 0;
  /// What the work on a node is waiting for, or "" once it no longer is.
  virtual void waiting(const std::string& nodeName, std::string_view what) = 0;
  virtual void forget(const std::string& bindingName) = 0;
  virtual void poolsAre(const plan::Snapshot<api::Pool>& pools) = 0;
  virtual void progressed(const api::Machine& machine) = 0;
};

/// The clock, and the right to write.
class Process {
 public:
  virtual ~Process() = default;

  [[nodiscard]] virtual Time now() const = 0;
  [[nodiscard]] virtual WallTime wallTime() const = 0;
  [[nodiscard]] virtual bool holdsLease() const = 0;

  [[nodiscard]] Result<> checkLease() const {
    if (holdsLease()) return {};
    return fail(ErrorKind::Cancelled, "the Lease is no longer ours");
  }
};

struct Environment {
  std::string owner;  ///< The management cluster's identity.
  Store<api::Profile>& profiles;
  Store<api::Binding>& bindings;
  Store<api::Pool>& pools;
  Store<api::Machine>& machines;
  Clusters& clusters;
  Engines& engines;
  Provisioner& provisioner;

  [[nodiscard]] Result<std::shared_ptr<Cluster>> ownCluster() const {
    api::Checked<std::shared_ptr<Cluster>> cluster = clusters.resolve(std::nullopt);
    if (!cluster) return fail(ErrorKind::Unavailable, "{}", cluster.error().message);
    return *std::move(cluster);
  }
};

}  // namespace nodefit::controller
