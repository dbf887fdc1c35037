#include "node_resources.h"
#include "nodefit/plan/node/kubelet_rules.h"
#include "nodefit/plan/node/labels.h"

namespace nodefit::plan {
namespace {

void boundUse(ShrinkGuard& guard, const Observation& seen, const ObservedContainer& container, const NodePlan& plan) {
  guard.node = api::limitsBelow(plan.resize, container.limits);
  if (seen.host.cgroupVersion == 1 && seen.node) guard.cpuQuota = guard.node.cpu;
  api::forEachLimit([&guard](const auto& limit) {
    if (limit.whatUses.empty()) limit.in(guard.node).reset();
  });
  // What no longer fits in swap comes back into memory.
  const api::Limits after = plan.resize.orElse(container.limits);
  guard.swap = after.swap;
  if (after.swap < container.limits.swap && after.memory != api::Bytes::unlimited()) guard.node.memory = after.memory;
  if (!plan.kubelet) return;
  const api::KubeletSettings& settings = plan.kubelet->settings;
  guard.disk = diskMoveFor(settings, seen);
  guard.ofAgent = settings.limits.notIn(seen.kubelet.enforced);
  if (guard.disk) guard.ofAgent.disk = guard.disk->to.value_or(api::Bytes::unlimited());
  const MemoryBounds before = memoryBoundsOf(seen.kubelet.settings, seen.kubelet.config);
  const MemoryBounds next = memoryBoundsOf(plan.kubelet->settings, seen.kubelet.config);
  // A kubelet that learns of the limit which its container already has takes nothing away.
  const api::Bytes present = container.limits.memory.value_or(api::Bytes::unlimited());
  if (next.node < std::min(before.node, present)) guard.node.memory = next.node;
  if (next.pods < std::min(before.pods, present)) guard.pods.memory = next.pods;
}

/// Says which allocatable resources pods must be checked against.
class RequestBounds {
 public:
  RequestBounds(const Target& target, const api::Node& node, const NodePlan& plan)
      : node_(node),
        marked_(api::resourcesOfMark(node.state.mark)),
        previous_(resourcesFor(target.previous, node, plan.hold)),
        restarts_(plan.restartsKubelet()),
        keepsSize_(target.size == target.previous),
        wasCutShort_(!node.state.mark.empty() && marked_ != previous_ && !plan.continuesTrial),
        showsTarget_(node.state.mark == plan.finishNode.mark) {
    previous_.insert(plan.originalsBefore.resources.begin(), plan.originalsBefore.resources.end());
  }

  bool mustFit(const api::NodeResource& nodeResource, const std::optional<api::Quantity>& amount) {
    // Once our mark has gone, nothing else says that this resource was ever there.
    if (api::isExtendedResource(nodeResource.resource) && !amount) return true;
    const bool rises = amount > previous_[nodeResource];
    // A change that was cut short may have lowered the Node with no second check, or raised it for a while.
    if (wasCutShort_ && !(showsTarget_ && rises)) return true;
    // A kubelet that starts fails the pods that do not fit, whenever they landed.
    if (restarts_ && !rises) return true;
    // Putting back what a kubelet has reset harms no pod.
    if (keepsSize_ && marked_.contains(nodeResource)) return false;
    const auto shownByUs = marked_.contains(nodeResource) ? marked_.at(nodeResource) : node_.shown(nodeResource);
    return amount < std::max(previous_[nodeResource], shownByUs);
  }

 private:
  const api::Node& node_;
  const api::NodeResources marked_;
  api::NodeResources previous_;
  const bool restarts_;
  const bool keepsSize_;
  const bool wasCutShort_;
  const bool showsTarget_;
};

/// What a control plane's static pods really get, whatever `capacity` advertises.
api::ResourceList realAllocatable(const Target& target, const api::Node& node, const NodePlan& plan) {
  api::Size real = target.size;
  real.capacity.clear();
  real.allocatable.clear();
  api::ResourceList allocatable;
  for (const auto& [nodeResource, amount] : resourcesFor(real, node, plan.hold)) {
    const bool isMasked = nodeResource.list == api::NodeResource::List::Allocatable &&
                          target.size.capacity.contains(nodeResource.resource);
    if (isMasked && amount) allocatable[nodeResource.resource] = *amount;
  }
  return allocatable;
}

void boundRequests(ShrinkGuard& guard, const Target& target, const api::Node& node, const NodePlan& plan) {
  RequestBounds bounds(target, node, plan);
  api::ResourceList allocatable;
  for (const auto& [nodeResource, amount] : plan.finishNode.resources) {
    if (nodeResource.list != api::NodeResource::List::Allocatable) continue;
    allocatable[nodeResource.resource] = amount.value_or(api::Quantity());
    if (bounds.mustFit(nodeResource, amount)) {
      guard.allocatable[nodeResource.resource] = allocatable[nodeResource.resource];
    }
  }
  if (!guard.controlPlane) return;
  guard.staticAllocatable = plan.restartsKubelet() ? allocatable : guard.allocatable;
  if (target.purpose != Purpose::Resize) return;
  for (const auto& [resource, real] : realAllocatable(target, node, plan)) {
    guard.staticAllocatable[resource] = std::min(real, api::amountOf(allocatable, resource));
  }
}

}  // namespace

ShrinkGuard guardFor(const Target& target, const Observation& seen, const NodePlan& plan) {
  const bool isRestore = target.size == api::Size{};
  ShrinkGuard guard{.forced = target.shrinkPolicy == api::ShrinkPolicy::Force,
                    .controlPlane = seen.isControlPlane() && !isRestore,
                    .isRestore = isRestore};
  if (const auto labelling = seen.node ? labellingFor(target.size, *seen.node) : std::nullopt) {
    guard.evictingTaints = evictingTaints(*labelling, *seen.node);
  }
  if (seen.container && seen.container->running) boundUse(guard, seen, *seen.container, plan);
  // With no container to be found, pods count for as long as some kubelet reports for their Node.
  if (!seen.node || (!seen.container && seen.node->state.notReadySince)) return guard;
  boundRequests(guard, target, *seen.node, plan);
  return guard;
}

}  // namespace nodefit::plan
