#include "nodefit/plan/node_plan.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

using api::Figure;
using api::Quantity;

/// Nodes report swap from 1.33, and older API servers refuse the field.
constexpr int kFirstMinorWithSwapStatus = 33;

Quantity hugePagesOf(const api::Node& node) {
  Quantity total;
  for (const auto& [figure, amount] : node.state.figures) {
    if (figure.list == Figure::List::Capacity && figure.resource.starts_with("hugepages-")) {
      total = total + amount.value_or(Quantity());
    }
  }
  return total;
}

/// The figures that a size gives a Node. Where the kubelet alone holds them, they are the ones that it will compute.
api::Figures figuresFor(const api::Size& size, const api::Node& node, const Hold& hold) {
  const bool kubeletDecides = hold.byKubelet && !hold.byPolicy;
  const auto reported = [kubeletDecides](api::Bytes bytes) {
    return (kubeletDecides ? api::Bytes{bytes.value / 1024 * 1024} : bytes).quantity();
  };
  api::Figures figures;
  for (auto [resource, capacity] : size.advertisedCapacity()) {
    Quantity kept = api::amountOf(size.reserved, resource);
    if (resource == api::kMemory) {
      capacity = reported(api::Bytes::of(capacity));
      kept = kept + size.kubelet.evictionMemory.value_or(api::Bytes{}).quantity() + hugePagesOf(node);
    }
    figures[Figure::allocatable(resource)] = std::max(capacity - kept, Quantity());
    // The kubelet counts real CPUs and disks, and reserves the difference. That capacity is not ours to fight over.
    const bool measured = resource == api::kCpu || resource == api::kStorage;
    if (!kubeletDecides || !measured) figures[Figure::capacity(resource)] = capacity;
  }
  if (size.limits.swap && node.state.kubeletMinor >= kFirstMinorWithSwapStatus) {
    const Quantity swap = reported(*size.limits.swap);
    figures[Figure::swap()] = swap > Quantity() ? std::optional(swap) : std::nullopt;
  }
  return figures;
}

void planContainer(const api::Size& size, const Observation& seen, const ObservedContainer& container, NodePlan& plan) {
  api::Limits wanted = size.limits.orElse(seen.originals.limits);
  if (wanted.cpu) wanted.cpu = std::min(*wanted.cpu, container.cpuCeiling);
  if (wanted.swap && !seen.host.controllers.swap) wanted.swap = container.limits.swap;
  plan.resize = api::unmetLimits(wanted, container.limits);
  plan.originalsBefore.limits = seen.originals.limits.orElse(container.limits.alsoIn(size.limits));
  plan.originalsAfter.limits = plan.originalsBefore.limits.alsoIn(size.limits);

  const std::string settings =
      size.kubelet.sync && seen.kubelet.obstacle.empty() ? kubeletSettingsFor(size).text() : "";
  // A kubelet reads its CPUs when it starts, and may have started while they were wrong.
  const bool cpusChange = plan.resize.cpus && !settings.empty();
  if (settings != seen.kubelet.settings || seen.kubelet.outdated || cpusChange) plan.kubelet = settings;
  plan.hold.byKubelet = !settings.empty();
  plan.originalsBefore.kubeletSynced |= plan.hold.byKubelet;
  plan.originalsAfter.kubeletSynced = plan.hold.byKubelet;
}

void planFigures(const api::Size& size, const Observation& seen, const api::Node& node, NodePlan& plan) {
  const api::Figures ours = figuresFor(size, node, plan.hold);
  for (const auto& [figure, amount] : ours) {
    const auto& original = plan.originalsBefore.figures.try_emplace(figure, node.shown(figure)).first->second;
    plan.originalsAfter.figures[figure] = original;
    plan.hold.needed |= !api::isExtendedResource(figure.resource) && amount != original;
  }
  const bool sized = !ours.empty() || !size.limits.empty() || plan.hold.byKubelet;
  plan.finishNode = {.mark = sized ? api::encodeMark(seen.owner, ours) : "", .figures = ours};
  plan.finishNode.figures.insert(seen.originals.figures.begin(), seen.originals.figures.end());

  api::Figures lowest;
  for (const auto& [figure, amount] : plan.finishNode.figures) lowest[figure] = std::min(amount, node.shown(figure));
  NodeTarget lowered{.mark = node.state.mark, .figures = lowest};
  if (lowered.isShownBy(node)) return;
  lowered.mark = api::encodeMark(seen.owner, lowest);
  const bool oneWriteWillDo = lowest == plan.finishNode.figures || (plan.resize.empty() && !plan.kubelet);
  plan.lowerNode = oneWriteWillDo ? plan.finishNode : lowered;
}

/// The memory that the node as a whole, and its pods, may use before the kubelet starts to evict or the kernel to kill.
std::pair<api::Bytes, api::Bytes> memoryBoundsOf(const api::KubeletSettings& settings) {
  if (!settings.memory) return {api::Bytes::unlimited(), api::Bytes::unlimited()};
  const api::Bytes node{settings.memory->value - settings.evictionMemory.value};
  return {node, {node.value - settings.reservedMemory.value}};
}

void guardUsage(const Goal& goal, const api::Limits& current, NodePlan& plan) {
  if (plan.resize.memory && plan.resize.memory < current.memory) plan.guard.memory = plan.resize.memory;
  if (plan.resize.pids && plan.resize.pids < current.pids) plan.guard.processes = plan.resize.pids;
  if (!plan.kubelet || !plan.hold.byKubelet) return;
  const auto [node, pods] = memoryBoundsOf(kubeletSettingsFor(goal.size));
  const bool wasSynced = goal.applied && goal.applied->kubelet.sync;
  const auto [oldNode, oldPods] =
      memoryBoundsOf(wasSynced ? kubeletSettingsFor(*goal.applied) : api::KubeletSettings{});
  if (node < oldNode) plan.guard.memory = node;
  if (pods < oldPods) plan.guard.podMemory = pods;
}

void guardDemand(const Goal& goal, const Observation& seen, const api::Node& node, NodePlan& plan) {
  if (seen.host.cgroupVersion == 1 && seen.container && plan.resize.cpu &&
      plan.resize.cpu < seen.container->limits.cpu) {
    plan.guard.cpuQuota = plan.resize.cpu;
  }
  if (goal.shrinkPolicy == api::ShrinkPolicy::Force) return;
  // The Node may show lowered figures already, from an attempt that was cut short before its second check.
  const api::Figures before = goal.applied ? figuresFor(*goal.applied, node, plan.hold) : api::Figures{};
  for (const auto& [figure, amount] : plan.finishNode.figures) {
    if (figure.list != Figure::List::Allocatable) continue;
    const auto& earlier = before.contains(figure) ? before : plan.originalsBefore.figures;
    const auto previous = earlier.find(figure);
    if (amount < node.shown(figure) || (previous != earlier.end() && amount < previous->second)) {
      plan.guard.allocatable[figure.resource] = amount.value_or(Quantity());
    }
  }
}

}  // namespace

bool NodeTarget::isShownBy(const api::Node& node) const {
  return node.state.mark == mark &&
         std::ranges::all_of(figures, [&node](const auto& entry) { return node.shown(entry.first) == entry.second; });
}

std::string Hold::text() const {
  if (byKubelet) return byPolicy && needed ? "Policy+Kubelet" : "Kubelet";
  if (!needed) return "NotNeeded";
  return byPolicy ? "Policy" : "Nothing";
}

api::KubeletSettings kubeletSettingsFor(const api::Size& size) {
  const auto reserved = [&size](std::string_view resource) { return api::amountOf(size.reserved, resource); };
  api::KubeletSettings settings{.cpus = size.limits.cpus,
                                .memory = size.limits.memory,
                                .swap = size.limits.swap.value_or(api::Bytes{}),
                                .reservedMemory = api::Bytes::of(reserved(api::kMemory)),
                                .evictionMemory = size.kubelet.evictionMemory.value_or(api::Bytes{}),
                                .swapBehavior = size.kubelet.swapBehavior};
  if (const auto cpu = size.limits.usableCpu()) {
    settings.allocatableCpu = api::MilliCpu::of(cpu->quantity() - reserved(api::kCpu));
  }
  if (size.capacity.contains(api::kStorage)) {
    settings.allocatableStorage = api::Bytes::of(api::amountOf(size.capacity, api::kStorage) - reserved(api::kStorage));
  }
  if (size.capacity.contains(api::kPods)) settings.maxPods = api::amountOf(size.capacity, api::kPods).units();
  return settings;
}

api::Judged<NodePlan> planNode(const Goal& goal, const Observation& seen) {
  if (seen.node) TRY(checkOwner(*seen.node, seen.owner));
  TRY(checkSupport(goal.size, seen));

  NodePlan plan{.originalsBefore = seen.originals,
                .originalsAfter = {.containerId = seen.originals.containerId, .engineId = seen.originals.engineId},
                .hold = {.byPolicy = seen.policy}};
  if (seen.container) planContainer(goal.size, seen, *seen.container, plan);
  if (seen.node) planFigures(goal.size, seen, *seen.node, plan);
  if (seen.container && seen.container->running && goal.shrinkPolicy == api::ShrinkPolicy::Safe) {
    guardUsage(goal, seen.container->limits, plan);
  }
  if (seen.node && seen.container && goal.size != goal.applied) guardDemand(goal, seen, *seen.node, plan);
  return plan;
}

}  // namespace nodefit::plan
