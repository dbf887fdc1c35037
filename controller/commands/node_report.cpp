#include "commands/node_report.h"

#include "reconcile/observer.h"
#include "reconcile/parallel.h"

namespace nodefit::commands {
namespace {

/// Null unless the node's name and address lead to a container that its binding lists.
std::shared_ptr<controller::NodeContainer> recordedContainer(controller::Engines& engines, api::Node node,
                                                             const api::Binding& binding) {
  node.state.machineId.clear();
  const auto found = engines.locate(node);
  return found && binding.lists((*found)->id()) ? *found : nullptr;
}

api::Checked<plan::Observation> lookAt(controller::Manager& manager, NodeReport& report, Identify identify) {
  if (report.binding) report.node = TRY(manager.clusters.resolve(report.binding->assignment))->node(report.name);
  if (!report.node) return api::refuse(api::Reason::Progressing, "the Node has been deleted");
  if (report.binding && identify == Identify::Unrecorded) {
    report.container = recordedContainer(manager.engines, *report.node, *report.binding);
  }
  if (!report.container) report.container = TRY(manager.engines.locate(*report.node));
  return controller::observeForReport(*report.node, *report.container, report.binding.get());
}

}  // namespace

std::vector<NodeReport> examineNodes(controller::Manager& manager, Identify identify, const std::stop_token& stop) {
  plan::Fleet fleet = manager.settledFleet(manager.profiles.all(), stop);
  const plan::Decision decision = plan::decide(fleet);
  fleet.nodes.try_emplace(manager.owner, manager.clusters.own().nodes());
  std::vector<NodeReport> reports;
  for (const auto& [name, desired] : decision.bindings) {
    if (desired.existing) {
      reports.push_back({desired.assignment.nodeName, desired.assignment.clusterId, desired.existing});
    }
  }
  for (const auto& [clusterId, nodes] : fleet.nodes) {
    for (const auto& node : nodes) {
      const auto desired = decision.bindings.find(api::bindingName(clusterId, node->name));
      if (desired == decision.bindings.end() || !desired->second.existing) {
        reports.push_back({node->name, clusterId, nullptr, node});
      }
    }
  }
  controller::forEachInParallel(reports.size(), controller::OperatorOptions{}.workers, [&](std::size_t i) {
    NodeReport& report = reports[i];
    const api::Checked<plan::Observation> seen = lookAt(manager, report, identify);
    if (seen) report.observed = seen->container;
    if (!seen) report.error = seen.error().message;
    const auto desired = decision.bindings.find(api::bindingName(report.clusterId, report.name));
    const bool isWanted = desired != decision.bindings.end();
    report.state = plan::stateOf(isWanted ? &desired->second : nullptr, seen, std::chrono::system_clock::now());
  });
  return reports;
}

}  // namespace nodefit::commands
