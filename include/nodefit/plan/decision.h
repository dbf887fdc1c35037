#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "nodefit/api/binding.h"
#include "nodefit/api/machine.h"

/// The decisions about all nodes together: which profile wins each, and what its size comes to there.
namespace nodefit::plan {

template <class T>
using Snapshot = std::vector<std::shared_ptr<const T>>;

/// Where a node runs.
struct Placement {
  api::Host host;
  std::string containerId;
  std::shared_ptr<const api::Machine> machine;  ///< Only for a node that is to be pinned.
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
};

struct NodeToPlace {
  std::shared_ptr<const api::Node> node;
  bool pinned = false;
};

/// The nodes whose size may depend on their host, by binding name. Finding that costs calls to an engine.
std::map<std::string, NodeToPlace> nodesToPlace(const Fleet& fleet);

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
  std::string awaitedBy;  ///< The profile that gets the node once it is released.
  /// Otherwise the assignment is only kept, and its profile may want another by now.
  bool clusterWasSeen = true;

  /// Whether this binding is as desired, so that it may be acted on.
  [[nodiscard]] bool isMetBy(const api::Binding& binding) const;
  /// How the node stands against what is desired.
  [[nodiscard]] api::Condition condition() const;
};

struct Decision {
  std::map<std::string, DesiredBinding> bindings;  ///< By name, for every binding that is or should be.
  /// For each profile, how many of the nodes that it selects go to each profile.
  std::map<std::string, std::map<std::string, std::int64_t>> winners;
};

/// Gives each node to the profile with the highest priority, and then the first name, and resolves its size.
Decision decide(const Fleet& fleet);

/// Names what a node loses by passing to a profile that does not speak of it, since a profile wins a node whole.
std::optional<std::string> warningOnHandOver(const DesiredBinding& desired);
/// Names the profiles, besides the expected ones, that win nodes which this one selects.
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
