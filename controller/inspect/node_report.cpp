#include "inspect/node_report.h"

#include "change/room.h"
#include "reconcile/forecast.h"
#include "reconcile/parallel.h"
#include "reconcile/pool_observer.h"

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
  TRY(locate(manager, report, identify));
  return controller::observeForReport(*report.node, *report.container, report.binding.get());
}

}  // namespace

api::Checked<> locate(controller::Manager& manager, NodeReport& report, Identify identify) {
  if (report.binding) report.node = TRY(manager.clusters.resolve(report.binding->assignment))->node(report.name);
  if (!report.node) return api::refuse(api::Reason::Progressing, "the Node has been deleted");
  if (report.binding && identify == Identify::Unrecorded) {
    report.container = recordedContainer(manager.engines, *report.node, *report.binding);
  }
  if (!report.container) report.container = TRY(manager.engines.locate(*report.node));
  return {};
}

std::vector<NodeReport> listNodes(controller::Manager& manager, const plan::Fleet& fleet) {
  std::vector<NodeReport> reports;
  std::set<std::string> bound;
  for (const controller::BindingPointer& binding : fleet.bindings) {
    reports.push_back({binding->assignment.nodeName, binding->assignment.clusterId, binding});
    bound.insert(binding->meta.name);
  }
  auto clusters = fleet.nodes;
  clusters.try_emplace(manager.owner, manager.clusters.own().nodes());
  for (const auto& [clusterId, nodes] : clusters) {
    for (const auto& node : nodes) {
      if (!bound.contains(api::bindingName(clusterId, node->name))) {
        reports.push_back({node->name, clusterId, nullptr, node});
      }
    }
  }
  return reports;
}

Result<> keepOnly(std::vector<NodeReport>& reports, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::ranges::count(reports, name, &NodeReport::name) == 0) {
      return fail(ErrorKind::NotFound, "there is no Node {}; see `kubectl get nodes`", quote(name));
    }
  }
  const auto isLeftOut = [&names](const NodeReport& report) { return std::ranges::count(names, report.name) == 0; };
  if (!names.empty()) std::erase_if(reports, isLeftOut);
  return {};
}

std::vector<NodeReport> examineNodes(controller::Manager& manager, Identify identify, const std::stop_token& stop) {
  const plan::Fleet fleet = manager.settledFleet(manager.profiles.all(), stop);
  const plan::Decision decision = plan::decide(fleet);
  std::vector<NodeReport> reports = listNodes(manager, fleet);
  controller::forEachInParallel(reports.size(), controller::OperatorOptions{}.workers, [&](std::size_t i) {
    NodeReport& report = reports[i];
    const api::Checked<plan::Observation> seen = lookAt(manager, report, identify);
    if (seen) report.observed = seen->wholeContainer();
    if (seen && !seen->kubelet.settings.empty()) report.kubelet = seen->kubelet;
    if (!seen) report.error = seen.error().message;
    if (const auto cluster =
            report.binding ? manager.clusters.resolve(report.binding->assignment).value_or(nullptr) : nullptr) {
      report.commitment = controller::commitmentOn(*cluster, report.name, report.binding->assignment.size);
    }
    const auto desired = decision.bindings.find(api::bindingName(report.clusterId, report.name));
    const bool isWanted = desired != decision.bindings.end();
    const controller::LiveProcess clock(nullptr);
    const api::Condition condition =
        isWanted ? controller::presentCondition(manager.environment, desired->second, clock) : api::Condition{};
    report.state = plan::stateOf(isWanted ? &desired->second : nullptr, condition, seen, clock.wallTime());
  });
  return reports;
}

std::vector<ProfileNote> profilesWithoutEffect(controller::Manager& manager, const std::stop_token& stop) {
  const plan::Fleet fleet = manager.settledFleet(manager.profiles.all(), stop);
  const plan::Decision decision = plan::decide(fleet);
  std::vector<ProfileNote> notes;
  for (const auto& profile : fleet.profiles) {
    const auto [condition, nodes, hasBindings] = plan::summarize(*profile, fleet, decision);
    const auto standing = decision.standings.find(profile->meta.name);
    const bool isOverdrawn = standing != decision.standings.end() && standing->second.overdraft;
    const bool isIdle = nodes.won == 0 && condition.reason != api::Reason::Sized &&
                        !api::isInProgress(condition.reason) && !api::isPaused(condition.reason);
    const bool isWorthALine = !profile->problems.empty() || isOverdrawn || (isIdle && !profile->spec.isEmpty());
    if (isWorthALine) notes.push_back({profile->meta.name, condition});
  }
  return notes;
}

std::vector<PoolReport> examinePools(controller::Manager& manager, const std::stop_token& stop) {
  std::vector<PoolReport> reports;
  if (manager.pools.all().empty()) return reports;
  plan::Fleet fleet = manager.settledFleet(manager.profiles.all(), stop);
  const plan::Decision decision = plan::decide(fleet);
  for (auto& machine : fleet.machines) {
    api::Machine present = *machine;
    present.conditions.set(present.meta.generation, controller::presentCondition(manager.environment, fleet, *machine));
    machine = std::make_shared<const api::Machine>(std::move(present));
  }
  for (const auto& pool : fleet.pools) {
    const auto plan = controller::observePoolPlan(manager.environment, *pool, fleet, decision);
    plan::PoolSummary summary = plan::summarize(*pool, fleet, plan.value_or(plan::PoolPlan{}));
    if (!plan) summary.condition = {api::Reason::ClusterUnreachable, plan.error().message};
    if (api::isInProgress(summary.condition.reason)) {
      summary.condition.message += "; if no operator runs, `nodefit reconcile` goes on";
    }
    reports.push_back({*pool, summary});
  }
  return reports;
}

}  // namespace nodefit::commands
