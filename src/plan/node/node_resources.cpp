#include "node_resources.h"

#include <algorithm>

#include "nodefit/plan/node/kubelet_rules.h"

namespace nodefit::plan {
namespace {

/// Nodes report swap from 1.33, and older API servers refuse the field.
constexpr int kFirstMinorWithSwapStatus = 33;

/// A resource that our mark lists is ours, even when its original has been lost with the binding and the container's
/// copy. An extended resource was then absent. For the rest the kubelet has the last word, once the mark is gone.
std::optional<api::Quantity> guessOriginal(const api::NodeResource& nodeResource, const Observation& seen,
                                           const api::Node& node) {
  if (api::isExtendedResource(nodeResource.resource)) return std::nullopt;
  if (nodeResource.resource == api::kCpu && seen.container) return api::wholeCpus(seen.host.cpuCount).quantity();
  if (nodeResource.resource == api::kMemory && seen.container) return seen.host.memory.quantity();
  if (nodeResource.resource == api::kPods) return api::Quantity::ofUnits(kUsualMaxPods);
  if (nodeResource.resource == api::kStorage && !seen.kubelet.disk.isUnlimited()) return seen.kubelet.disk.quantity();
  return node.shown(nodeResource);
}

/// The kubelet of k3s reports the size that it started with until its node restarts. That is no original.
bool isOfAnEarlierSize(const api::NodeResource& nodeResource, const api::KubeletSettings& started) {
  if (nodeResource.resource == api::kCpu) return started.allocatableCpu.has_value();
  if (nodeResource.resource == api::kMemory) return started.memory.has_value();
  if (nodeResource.resource == api::kStorage) return started.allocatableStorage.has_value();
  return nodeResource.resource == api::kPods && started.maxPods;
}

bool isCpuOrMemory(const api::NodeResource& nodeResource) {
  return nodeResource.resource == api::kCpu || nodeResource.resource == api::kMemory;
}

/// What the Node shows, unless that is left over from an earlier size.
std::optional<api::Quantity> findOriginal(const api::NodeResource& nodeResource, const Observation& seen,
                                          const api::Node& node) {
  const auto guessed = guessOriginal(nodeResource, seen, node);
  const auto capacity = node.shown(api::NodeResource::capacity(nodeResource.resource));
  // No kubelet has corrected the resources of a Node that is not Ready.
  const bool isUncorrected = isCpuOrMemory(nodeResource) && node.state.notReadySince && capacity != guessed;
  // A kubelet counts all the host's CPUs, unless it started while its node was pinned.
  const bool wasPinned = nodeResource.resource == api::kCpu && capacity && capacity < guessed;
  const bool isStale = isUncorrected || wasPinned || isOfAnEarlierSize(nodeResource, seen.kubelet.started);
  return isStale ? guessed : node.shown(nodeResource);
}

/// The resources of the previous size, but no more than the kubelet has: a change that was cut short may have reached
/// it.
api::NodeResources offeredByKubelet(const Target& target, const api::KubeletSettings& kubelet, const api::Node& node,
                                    const NodePlan& plan) {
  api::NodeResources offered = resourcesFor(target.previous, node, plan.hold);
  offered.insert(plan.originalsBefore.resources.begin(), plan.originalsBefore.resources.end());
  const auto bound = [&offered](std::string_view resource, const api::Quantity& most) {
    std::optional<api::Quantity>& amount = offered[api::NodeResource::allocatable(resource)];
    amount = std::min(amount, std::optional(most));
  };
  if (kubelet.allocatableCpu) bound(api::kCpu, kubelet.allocatableCpu->quantity());
  if (kubelet.memory) bound(api::kMemory, memoryBoundsOf(kubelet, {}).pods.quantity() - node.hugePages());
  if (kubelet.maxPods) bound(api::kPods, api::Quantity::ofUnits(*kubelet.maxPods));
  return offered;
}

/// What the Node shows, but no more than our mark: a kubelet that has reset the Node may have restarted smaller since.
std::optional<api::Quantity> shownWithinMark(const api::NodeResource& nodeResource, const api::Node& node) {
  const api::NodeResources marked = api::resourcesOfMark(node.state.mark);
  const std::optional<api::Quantity> shown = node.shown(nodeResource);
  return marked.contains(nodeResource) ? std::min(shown, marked.at(nodeResource)) : shown;
}

/// A pod that lands on room which only the next kubelet knows of would be failed, by this kubelet or by that one.
NodeUpdate updateBeforeKubelet(const Target& target, const Observation& seen, const api::Node& node,
                               const NodePlan& plan) {
  // A kubelet whose settings have been taken away keeps those that it started with.
  const bool hasSettings = !seen.kubelet.settings.forKubelet().empty();
  const api::KubeletSettings& inEffect = hasSettings ? seen.kubelet.settings : seen.kubelet.started;
  if (!plan.restartsKubelet() || inEffect.forKubelet().empty()) return plan.finishNode;
  api::NodeResources offered = offeredByKubelet(target, inEffect, node, plan);
  api::NodeResources resources = plan.finishNode.resources;
  for (auto& [nodeResource, amount] : resources) {
    if (api::isExtendedResource(nodeResource.resource)) continue;
    amount = std::min(amount, std::max(offered[nodeResource], shownWithinMark(nodeResource, node)));
  }
  // The mark lists the resources that are given back too, or the old kubelet would reset them to its own.
  return {api::encodeMark(seen.owner, resources), resources};
}

api::ResourceList totalRequests(const api::Pods& pods) {
  api::ResourceList requests;
  for (const api::Pod& pod : pods) api::addTo(requests, pod.requests);
  return requests;
}

}  // namespace

api::NodeResources resourcesFor(const api::Size& size, const api::Node& node, const Hold& hold) {
  const bool kubeletDecides = hold.byKubelet && !hold.byPolicy;
  const auto reported = [kubeletDecides](api::Bytes bytes) {
    return (kubeletDecides ? api::inWholeKibibytes(bytes) : bytes).quantity();
  };
  api::NodeResources resources;
  for (auto [resource, capacity] : size.advertisedCapacity()) {
    api::Quantity kept = api::amountOf(size.reserved, resource) + size.thresholdOf(resource).quantity();
    if (resource == api::kMemory) {
      capacity = reported(api::Bytes::of(capacity));
      kept = kept + node.hugePages();
    }
    resources[api::NodeResource::allocatable(resource)] = size.allocatable.contains(resource)
                                                              ? size.allocatable.at(resource)
                                                              : std::max(capacity - kept, api::Quantity());
    // The kubelet counts real CPUs and disks, and reserves the difference. That capacity is not ours to fight over.
    const bool measured = resource == api::kCpu || resource == api::kStorage;
    if (!kubeletDecides || !measured) resources[api::NodeResource::capacity(resource)] = capacity;
  }
  if (size.limits.swap && node.state.kubeletMinor >= kFirstMinorWithSwapStatus) {
    const api::Quantity swap = reported(*size.limits.swap);
    resources[api::NodeResource::swap()] = swap > api::Quantity() ? std::optional(swap) : std::nullopt;
  }
  return resources;
}

void planResources(const Target& target, const Observation& seen, const api::Node& node, NodePlan& plan) {
  api::NodeResources& originals = plan.originalsBefore.resources;
  for (const auto& [nodeResource, amount] : api::resourcesOfMark(node.state.mark)) {
    if (!originals.contains(nodeResource)) originals[nodeResource] = guessOriginal(nodeResource, seen, node);
  }
  const api::NodeResources ours = resourcesFor(target.size, node, plan.hold);
  for (const auto& [nodeResource, amount] : ours) {
    if (!originals.contains(nodeResource)) originals[nodeResource] = findOriginal(nodeResource, seen, node);
    const std::optional<api::Quantity>& original = originals.at(nodeResource);
    plan.originalsAfter.resources[nodeResource] = original;
    // A Node can still show an earlier size while its kubelet is about to report the host.
    const bool isBelowHost = isCpuOrMemory(nodeResource) && amount < guessOriginal(nodeResource, seen, node);
    plan.hold.needed |= !api::isExtendedResource(nodeResource.resource) && (amount != original || isBelowHost);
  }
  const bool sized = !ours.empty() || !target.size.limits.empty() || plan.hold.byKubelet ||
                     !target.size.labels.empty() || !target.size.taints.empty();
  plan.finishNode = {.mark = sized ? api::encodeMark(seen.owner, ours) : "", .resources = ours};
  plan.finishNode.resources.insert(originals.begin(), originals.end());
  plan.beforeKubelet = updateBeforeKubelet(target, seen, node, plan);

  api::NodeResources lowest;
  for (const auto& [nodeResource, amount] : plan.beforeKubelet.resources) {
    lowest[nodeResource] = std::min(amount, node.shown(nodeResource));
  }
  if (NodeUpdate{node.state.mark, lowest}.isShownBy(node)) return;
  const bool oneWriteWillDo = lowest == plan.finishNode.resources || (plan.resize.empty() && !plan.kubelet);
  plan.lowerNode = oneWriteWillDo ? plan.beforeKubelet : NodeUpdate{api::encodeMark(seen.owner, lowest), lowest};
}

NodeUpdate updateBeforeRestart(const NodePlan& plan, const std::string& owner, const api::Pods& pods) {
  api::NodeResources resources = plan.beforeKubelet.resources;
  for (const auto& [resource, requested] : totalRequests(pods)) {
    for (const auto& nodeResource : {api::NodeResource::capacity(resource), api::NodeResource::allocatable(resource)}) {
      if (!resources.contains(nodeResource)) continue;
      const auto needed = std::min(std::optional(requested), plan.finishNode.resources.at(nodeResource));
      resources[nodeResource] = std::max(resources[nodeResource], needed);
    }
  }
  if (resources == plan.beforeKubelet.resources) return plan.beforeKubelet;
  return {api::encodeMark(owner, resources), resources};
}

std::optional<NodeUpdate> roomForPods(const Observation& seen, const api::Pods& pods) {
  if (!seen.node || !seen.container) return std::nullopt;
  // A container that was made with a limit has always had a Node that shows more.
  const api::Limits& present = seen.container->limits;
  const api::ResourceList has =
      api::Size{present.alsoIn(api::unmetLimits(seen.originals.limits, present))}.advertisedCapacity();
  const api::NodeResources marked = api::resourcesOfMark(seen.node->state.mark);
  api::NodeResources resources = marked;
  for (const auto& [resource, requested] : totalRequests(pods)) {
    const api::NodeResource allocatable = api::NodeResource::allocatable(resource);
    const api::NodeResource capacity = api::NodeResource::capacity(resource);
    const bool wasLoweredByUs =
        seen.originals.resources.contains(allocatable) && seen.node->shown(allocatable) < requested;
    if (!wasLoweredByUs || (has.contains(resource) && has.at(resource) < requested)) continue;
    resources[allocatable] = requested;
    if (seen.node->shown(capacity) < requested) resources[capacity] = requested;
  }
  if (resources == marked) return std::nullopt;
  return NodeUpdate{api::encodeMark(seen.owner, resources), resources};
}

}  // namespace nodefit::plan
