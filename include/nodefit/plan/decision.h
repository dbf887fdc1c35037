#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nodefit/api/binding.h"
#include "nodefit/api/machine.h"

namespace nodefit::plan {

template <class T>
using Snapshot = std::vector<std::shared_ptr<const T>>;

/// Where a node runs, as far as CPU slices care.
struct Placement {
  std::string engineId;
  std::string containerId;
  std::shared_ptr<const api::Machine> machine;
};

/// Everything that the choice of profiles and slices depends on.
struct Fleet {
  Snapshot<api::Profile> profiles;
  Snapshot<api::Binding> bindings;
  std::map<std::string, api::Judged<std::string>> clusterOfProfile;  ///< An identity for each profile's name.
  std::map<std::string, Snapshot<api::Node>> nodes;                  ///< By identity, for the clusters in reach.
  /// Look-ups that change nothing. They cost calls to an engine, so they are made only when a profile pins CPUs.
  std::function<api::Judged<Placement>(const api::Node&)> locate;
  std::function<std::map<std::string, api::CpuSet>(const std::string& engineId)> pinnedContainers;
};

/// What should become of one binding.
struct Ruling {
  std::shared_ptr<const api::Binding> existing;  ///< Null: it is to be created.
  std::shared_ptr<const api::Node> node;         ///< Null when out of sight.
  api::Assignment assignment;
  bool release = false;  ///< It is to be deleted, which restores the node.
  /// Its restore is blocked, and a profile wants the node again. It is to go with no restore; the next binding finds
  /// the originals in the container.
  bool reclaim = false;

  /// How the node stands against this ruling.
  [[nodiscard]] api::Verdict verdict() const;
};

struct Decision {
  std::map<std::string, Ruling> rulings;        ///< By binding name, for every binding that is or should be.
  std::map<std::string, std::int64_t> matched;  ///< How many nodes each profile selects.
};

/// Gives each node to the profile with the highest priority, and then the first name, and resolves its size.
Decision decide(const Fleet& fleet);

struct Summary {
  api::Verdict verdict;
  api::NodeCounts nodes;
  bool hasBindings = false;
};

/// The status of one profile under a decision.
Summary summarize(const api::Profile& profile, const Fleet& fleet, const Decision& decision);

}  // namespace nodefit::plan
