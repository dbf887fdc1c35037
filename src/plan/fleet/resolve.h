#pragma once

#include <span>

#include "nodefit/plan/fleet/decision.h"

namespace nodefit::plan {

/// A node whose size is worked out anew from its layers. One that is awaited gets it only once its old binding
/// has gone, so a share is kept for it.
struct LayeredNode {
  std::string name;  ///< Of its binding.
  DesiredBinding* desired;
  Merged merged;
  api::Settings settings;
};

/// The decision for the Nodes that the fleet lists, expected ones among them.
Decision assignSizes(const Fleet& fleet);

/// Completes each node that takes its CPU or memory from a total with its share, or with a refusal.
void assignShares(const Fleet& fleet, const Layers& profiles, std::span<const LayeredNode> nodes, Decision& decision);

/// A total is never overdrawn by our doing: a limit under it grows only once every other has shrunk.
void holdBackGrowth(const Fleet& fleet, const Layers& profiles, std::span<const LayeredNode> nodes);

/// Completes each node that is pinned with its CPUs, or with a refusal. The other bindings keep theirs.
void assignCpus(const Fleet& fleet, const Decision& decision, std::span<const LayeredNode> nodes);

}  // namespace nodefit::plan
