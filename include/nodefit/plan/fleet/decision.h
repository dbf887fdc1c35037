#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "nodefit/api/host.h"
#include "nodefit/api/pool.h"
#include "nodefit/plan/fleet/kind_cluster.h"

/// The decisions about all nodes together: which profiles each takes its fields from, and what size they come to.
namespace nodefit::plan {

// The least that a node gets of a total, where that can be had. kubeadm's static pods request 650m, and kind's network
// and CoreDNS, which start on the control plane, 300m more.
inline constexpr api::MilliCpu kCpuOfWorker{250};
inline constexpr api::MilliCpu kCpuOfControlPlane{950};
inline constexpr api::Bytes kMemoryOfWorker = api::mebibytes(512);
inline constexpr api::Bytes kMemoryOfControlPlane = api::mebibytes(1536);

/// Where a node runs.
struct Placement {
  api::Host host;
  std::string containerId;
  std::shared_ptr<const api::Hardware> machine;  ///< Only for a node that is to be pinned.
};

/// Everything that the choice of profiles, slices and shares depends on.
struct Fleet {
  Snapshot<api::Profile> profiles;
  Snapshot<api::Binding> bindings;
  std::map<std::string, api::Checked<std::string>> clusterOfProfile;  ///< An identity for each profile's name.
  std::map<std::string, Snapshot<api::Node>> nodes;                   ///< By identity, for the clusters in reach.
  std::map<std::string, api::Checked<Placement>> placements;          ///< By binding name, for `nodesToPlace`.
  /// The CPUs of the node containers that have a cpuset, by engine and then by container.
  std::map<std::string, std::map<std::string, api::CpuSet>> pinnedContainers;

  std::string ownClusterId;  ///< Of the management cluster, which alone has pools.
  Snapshot<api::Pool> pools;
  Snapshot<api::Machine> machines;
  api::Checked<Placement> placementOfWorkers;  ///< Where a new worker would run.

  [[nodiscard]] Snapshot<api::Node> ownNodes() const;
  /// Null if there is none.
  [[nodiscard]] const api::Pool* pool(const std::string& name) const;
  [[nodiscard]] const api::Machine* machineOf(const std::string& nodeName) const;
  /// Without those that are being deleted.
  [[nodiscard]] Snapshot<api::Machine> machinesOf(const api::Pool& owner) const;
  /// Whether the Machine or its pool is being deleted.
  [[nodiscard]] bool isLeaving(const api::Machine& machine) const;
};

/// The Node that a copy of this one would register, with these labels and no name yet.
api::Node newNodeLike(const api::Node& model, const StringMap& labels);

/// Whether a profile is valid, is not being deleted, and selects this node.
bool selects(const Fleet& fleet, const api::Profile& profile, const std::string& clusterId, const api::Node& node);

struct NodeToPlace {
  std::shared_ptr<const api::Node> node;
  bool pinned = false;
};

/// The nodes whose size may depend on their host, by binding name. Finding that costs calls to an engine.
std::map<std::string, NodeToPlace> nodesToPlace(const Fleet& fleet);

/// A pool's workers run beside this node. Absent if there is no pool, or can be none.
std::optional<NodeToPlace> nodeToPlaceWorkersBy(const Fleet& fleet);

/// What should become of one binding.
struct DesiredBinding {
  std::shared_ptr<const api::Binding> existing;  ///< Null: it is to be created.
  std::shared_ptr<const api::Node> node;         ///< Null when out of sight.
  api::Assignment assignment;
  /// Set when `assignment` is only a step on the way, until other nodes have given up CPUs or a share of the total.
  std::optional<api::Size> finalSize;
  bool release = false;  ///< It is to be deleted, which restores the node.
  /// It is assigned the empty size first, because pods may hold that up. Unlike a deletion, that can be called off.
  bool empties = false;
  /// The profiles whose status counts the node: those that win it, keep it, give it up, or get it once it is released.
  std::set<std::string> winners;
  std::string frozenBy;     ///< A profile of its that is suspended or invalid, and so keeps it as it is.
  bool isAwaited = false;   ///< Some profile gets the node once it is released.
  bool isReplaced = false;  ///< The last of its profiles does not merge.
  /// Otherwise the assignment is only kept, and its profile may want another by now.
  bool clusterWasSeen = true;
  std::string awaitedNode;  ///< For a worker that has yet to be made: a node that must shrink first.

  [[nodiscard]] bool isExpected() const { return node && node->isExpected; }
  [[nodiscard]] bool restores() const { return release || empties; }
  /// Whether its size is unknown, because its container or its engine could not be found.
  [[nodiscard]] bool isUnplaced() const;
  /// Whether pods could stand in the way of its change.
  [[nodiscard]] bool mayShrink() const;
  /// The size that the node is to have in the end.
  [[nodiscard]] api::Size goal() const;
  /// Whether this binding is as desired, so that it may be acted on.
  [[nodiscard]] bool isMetBy(const api::Binding& binding) const;
  /// How the node stands against what is desired.
  [[nodiscard]] api::Condition condition() const;
};

/// How one profile fares among the others.
struct Standing {
  std::int64_t matched = 0;
  std::map<std::string, std::int64_t> lostTo;  ///< The nodes that take no field from it, by who has them.
  std::map<std::string, std::set<std::string>> overriddenBy;  ///< Its fields that some of the rest take from elsewhere.
  std::optional<api::Condition> overdraft;                    ///< Its total does not cover its nodes.
  std::optional<api::Condition> crowding;  ///< With a pool's new workers, its total would leave some node too little.
};

/// The workers that a pool lacks, up to its maximum.
struct PoolGrowth {
  std::vector<std::string> newWorkers;     ///< The names of those that fit.
  std::optional<api::Condition> obstacle;  ///< Why the rest do not.
};

struct Decision {
  std::map<std::string, DesiredBinding> bindings;  ///< By name, for every binding that is or should be.
  std::map<std::string, Standing> standings;       ///< For each profile that selects a node.
  std::map<std::string, DesiredBinding> expected;  ///< By node name, for each worker that has yet to join.
  std::map<std::string, PoolGrowth> growth;        ///< For each pool.
};

/// Merges each node's profiles, and resolves its shares and its CPUs.
Decision decide(const Fleet& fleet);

/// Names what a node loses by passing to a profile that does not merge.
std::optional<std::string> warningOnHandOver(const DesiredBinding& desired);
/// Names the profiles, besides the expected ones, that outrank this one on nodes which it selects.
std::vector<std::string> warningsOnRivals(const std::string& profile, const Decision& decision,
                                          const std::set<std::string>& expected);

/// For a selector that matches nothing: the labels that the nodes do have, with its keys or else with any.
std::string labelsText(const api::Selector& selector, const Snapshot<api::Node>& nodes);

struct Summary {
  api::Condition condition;
  api::NodeCounts nodes;
  bool hasBindings = false;
};

/// The status of one profile under a decision.
Summary summarize(const api::Profile& profile, const Fleet& fleet, const Decision& decision);

}  // namespace nodefit::plan
