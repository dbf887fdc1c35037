#pragma once

#include <set>
#include <span>

#include "nodefit/api/model_node.h"

/// What the Nodes of a real cluster have in common, and how many local workers stand for them.
namespace nodefit::plan {

/// The Nodes of one pool, zone and shape. The three names are fit to be a label's value and a part of a name.
struct NodeGroup {
  std::string pool;
  std::string zone;   ///< Empty where the Nodes name none.
  std::string shape;  ///< Empty where the pool has no other in that zone.
  std::size_t nodes = 0;
  std::size_t workers = 1;
  api::ModelNode model;  ///< With the labels and taints that most of those Nodes have.
};

struct NodeGroups {
  std::vector<NodeGroup> groups;  ///< By pool and zone, and then the largest shape first.
  /// What is not copied, by the reason. It has keys and counts, and no value of one machine's.
  std::map<std::string, std::set<std::string>> leftOut;
  std::vector<std::string> merged;  ///< A sentence for each pool and zone whose shapes were merged.
  /// Their provider lets a pod that asks for an extended resource tolerate the taint of that name.
  bool toleratesExtendedResources = false;
};

struct GroupChoice {
  std::set<std::string> pools;       ///< Empty: all.
  std::size_t mostZones = SIZE_MAX;  ///< For each pool, which keeps those with the most Nodes.
};

/// Each group has one worker so far.
Result<NodeGroups> groupNodes(std::span<const api::ModelNode> nodes, const GroupChoice& choice);

/// Gives each group a worker for each of its Nodes. Where that makes more than `mostWorkers`, the counts shrink in
/// proportion, and shapes are merged if one each is still too many. `perZone` sets the count of each pool in each zone.
Result<NodeGroups> countWorkers(NodeGroups found, std::size_t mostWorkers, std::optional<std::size_t> perZone);

/// Such as "8cpu-32gi-1gpu".
std::string shapeNameOf(const api::ModelNode& node);

}  // namespace nodefit::plan
