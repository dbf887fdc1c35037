#pragma once

#include "nodefit/plan/node/health.h"
#include "nodefit/plan/node/step.h"
#include "reconcile/environment.h"

/// Reading, and nothing else: these functions change no cluster, container or node.
namespace nodefit::controller {

/// Finds the host of each node whose size depends on it.
void placeNodes(Engines& engines, plan::Fleet& fleet);

/// The present state of all nodes, as the planner takes it, with these profiles.
plan::Fleet observeFleet(const Environment& environment, plan::Snapshot<api::Profile> profiles);

/// One node, as far as it is in reach. A restore makes do without the cluster, or without the container.
struct ObservedNode {
  std::shared_ptr<Cluster> cluster;
  std::shared_ptr<NodeContainer> container;
  plan::Observation seen;
  /// Why the Node is only the cache's. That is enough to raise a limit and to watch a trial, and for nothing else.
  std::optional<api::Condition> unread;
};

/// Finds an assignment's Node and its container, and observes them from outside. `binding` may have no originals yet.
api::Checked<ObservedNode> findNode(const Environment& environment, const api::Binding& binding,
                                    plan::ReconcileState& state, Time now);

/// Reads at once what `findNode` and `observeFromInside` would fetch one by one. Absent unless the node is synced and
/// Ready.
std::optional<plan::CachedProbe> quickProbeOf(Engines& engines, const api::Node& node, const api::Binding& binding,
                                              Time now);

/// A Node as the API server itself has it. Absent if it has been deleted.
api::Checked<std::optional<api::Node>> readNode(Cluster& cluster, const std::string& nodeName);

/// Reads the container and its record. Needs no command in the node.
api::Checked<> observeFromOutside(ObservedNode& node, const api::Binding& binding, plan::ReconcileState& state,
                                  Time now);
api::Checked<> inspectAgain(ObservedNode& node);

/// Reads what planning this size needs from inside the node.
api::Checked<> observeFromInside(ObservedNode& node, const api::Size& size, plan::ReconcileState& state);

/// Looks at a node as it is now, whatever its binding last said. `binding` is null for a node that is not sized.
api::Checked<plan::Observation> observeForReport(const api::Node& node, NodeContainer& container,
                                                 const api::Binding* binding);

/// Reads back a node whose kubelet was synced, once it has been restored. Gives what is still wrong with it.
plan::RestoreFault observeRestored(NodeContainer& container, const NodePointer& node = nullptr);

/// Reads what a guard needs, as it is now.
api::Checked<plan::Load> observeLoad(const ObservedNode& node, const plan::ReadLoad& wanted);

}  // namespace nodefit::controller
