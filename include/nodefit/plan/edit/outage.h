#pragma once

#include <set>

#include "nodefit/api/pod.h"
#include "nodefit/plan/fleet/decision.h"

/// Which nodes `stop` and `start` mean, and what became of their pods.
namespace nodefit::plan {

/// With no names, the nodes that meet all the rest.
struct OutageRequest {
  std::set<std::string> nodeNames;
  api::Selector selector;
  std::string pool;
  std::string zone;

  [[nodiscard]] bool isEmpty() const {
    return nodeNames.empty() && selector.requirements.empty() && pool.empty() && zone.empty();
  }
};

/// A control plane is among them only by name.
Result<Snapshot<api::Node>> nodesToStop(const OutageRequest& request, const Fleet& fleet);
/// Those that are meant and that `stop` has stopped. An empty request means them all.
Result<Snapshot<api::Node>> nodesToStart(const OutageRequest& request, const Fleet& fleet);

/// Whether a node that was started at this time has reported since, and is Ready or only lacks a network plugin.
bool isBack(const api::Node& node, WallTime startedAt);

/// How far the pods of stopped nodes have got.
struct Evacuation {
  std::size_t moved = 0;
  StringMap homeless;                ///< Each pod that found no other node, and why.
  std::vector<std::string> pending;  ///< The pods for which nothing is decided yet.
};

/// Compares the cluster's unfinished pods before the outage with those now.
Evacuation judgeEvacuation(const std::set<std::string>& stoppedNodes, const api::Pods& before, const api::Pods& now);

}  // namespace nodefit::plan
