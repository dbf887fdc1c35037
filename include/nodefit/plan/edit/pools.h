#pragma once

#include <set>
#include <span>

#include "nodefit/api/model_node.h"

/// What the Nodes of a real cluster have in common, pool by pool.
namespace nodefit::plan {

/// The Nodes of one pool in one zone.
struct PoolZone {
  std::string pool;  ///< Both are fit to be a label's value and a part of a name.
  std::string zone;  ///< Empty where the Nodes name none.
  std::size_t nodes = 0;
  api::ModelNode model;  ///< The commonest shape among them, with the labels and taints that describe them all.
};

struct Pools {
  std::vector<PoolZone> zones;  ///< By pool, and then by zone.
  /// What is not copied, by the reason. It has keys and counts, and no value of one machine's.
  std::map<std::string, std::set<std::string>> leftOut;
};

/// `mostZones` is for each pool, which keeps those with the most Nodes.
Pools groupIntoPools(std::span<const api::ModelNode> nodes, std::size_t mostZones);

}  // namespace nodefit::plan
