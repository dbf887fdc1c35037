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

/// Says which allocatable figures pods must be checked against.
class RequestBounds {
 public:
  RequestBounds(const Course& course, const api::Node& node, const NodePlan& plan)
      : node_(node),
        marked_(api::figuresOfMark(node.state.mark)),
        previous_(figuresFor(course.previous, node, plan.hold)),
        restarts_(plan.restartsKubelet()),
        keepsSize_(course.size == course.previous),
        wasCutShort_(!node.state.mark.empty() && marked_ != previous_),
        showsTarget_(node.state.mark == plan.finishNode.mark) {
    previous_.insert(plan.originalsBefore.figures.begin(), plan.originalsBefore.figures.end());
  }

  bool mustFit(const api::Figure& figure, const std::optional<api::Quantity>& amount) {
    const bool rises = amount > previous_[figure];
    // A change that was cut short may have lowered the Node with no second check, or raised it for a while.
    if (wasCutShort_ && !(showsTarget_ && rises)) return true;
    // A kubelet that starts fails the pods that do not fit, whenever they landed.
    if (restarts_ && !rises) return true;
    // Putting back what a kubelet has reset harms no pod.
    if (keepsSize_ && marked_.contains(figure)) return false;
    return amount < std::max(previous_[figure], node_.shown(figure));
  }

 private:
  const api::Node& node_;
  const api::Figures marked_;
  api::Figures previous_;
  const bool restarts_;
  const bool keepsSize_;
  const bool wasCutShort_;
  const bool showsTarget_;
};

void boundRequests(ShrinkGuard& guard, const Course& course, const api::Node& node, const NodePlan& plan) {
  RequestBounds bounds(course, node, plan);
  api::ResourceList allocatable;
  for (const auto& [figure, amount] : plan.finishNode.figures) {
    if (figure.list != api::Figure::List::Allocatable) continue;
    allocatable[figure.resource] = amount.value_or(api::Quantity());
    if (bounds.mustFit(figure, amount)) guard.allocatable[figure.resource] = allocatable[figure.resource];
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
