#include "figures.h"
#include "nodefit/plan/kubelet_rules.h"

namespace nodefit::plan {
namespace {

void boundUse(ShrinkGuard& guard, const Observation& seen, const ObservedContainer& container, const NodePlan& plan) {
  guard.node = api::limitsBelow(plan.resize, container.limits);
  if (seen.host.cgroupVersion == 1 && seen.node) guard.cpuQuota = guard.node.cpu;
  api::forEachLimit([&guard](const auto& limit) {
    if (limit.whatUses.empty()) limit.in(guard.node).reset();
  });
  if (!plan.kubelet) return;
  const MemoryBounds before = memoryBoundsOf(seen.kubelet.settings, seen.kubelet.config);
  const MemoryBounds after = memoryBoundsOf(plan.kubelet->settings, seen.kubelet.config);
  if (after.node < before.node) guard.node.memory = after.node;
  if (after.pods < before.pods) guard.pods.memory = after.pods;
}

/// The most that pods may have been placed by. The Node may show less already, from an attempt that was cut short
/// before its second check.
api::Figures figuresBefore(const Course& course, const api::Node& node, const NodePlan& plan) {
  api::Figures before = figuresFor(course.previous, node, plan.hold);
  before.insert(plan.originalsBefore.figures.begin(), plan.originalsBefore.figures.end());
  for (auto& [figure, amount] : before) amount = std::max(amount, node.shown(figure));
  // Putting back what a kubelet has reset harms no pod, so long as that kubelet does not restart.
  if (course.size == course.previous && !plan.restartsKubelet()) {
    for (const auto& [figure, amount] : api::figuresOfMark(node.state.mark)) before[figure] = amount;
  }
  return before;
}

void boundRequests(ShrinkGuard& guard, const Course& course, const api::Node& node, const NodePlan& plan) {
  api::Figures before = figuresBefore(course, node, plan);
  // Pods may have landed while the size was disturbed, and the restart would fail those that do not fit.
  const bool admitsAnew = plan.restartsKubelet() && course.purpose == Purpose::Repair;
  api::ResourceList allocatable;
  for (const auto& [figure, amount] : plan.finishNode.figures) {
    if (figure.list != api::Figure::List::Allocatable) continue;
    allocatable[figure.resource] = amount.value_or(api::Quantity());
    if (amount < before[figure] || admitsAnew) guard.allocatable[figure.resource] = allocatable[figure.resource];
  }
  if (guard.controlPlane) guard.staticAllocatable = plan.restartsKubelet() ? allocatable : guard.allocatable;
}

}  // namespace

ShrinkGuard guardFor(const Course& course, const Observation& seen, const NodePlan& plan) {
  ShrinkGuard guard{.forced = course.shrinkPolicy == api::ShrinkPolicy::Force,
                    .controlPlane = seen.node && seen.node->isControlPlane() && course.size != api::Size{}};
  if (!seen.container) return guard;
  if (seen.container->running) boundUse(guard, seen, *seen.container, plan);
  if (seen.node) boundRequests(guard, course, *seen.node, plan);
  return guard;
}

}  // namespace nodefit::plan
