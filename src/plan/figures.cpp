#include "figures.h"

#include <algorithm>

#include "nodefit/plan/kubelet_rules.h"

namespace nodefit::plan {
namespace {

/// Nodes report swap from 1.33, and older API servers refuse the field.
constexpr int kFirstMinorWithSwapStatus = 33;
constexpr int kUsualMaxPods = 110;

/// A figure that our mark lists is ours, even when its original has been lost with the binding and the container's
/// copy. An extended resource was then absent. For the rest the kubelet has the last word, once the mark is gone.
std::optional<api::Quantity> guessOriginal(const api::Figure& figure, const Observation& seen, const api::Node& node) {
  if (api::isExtendedResource(figure.resource)) return std::nullopt;
  if (figure.resource == api::kCpu && seen.container) return api::wholeCpus(seen.host.cpuCount).quantity();
  if (figure.resource == api::kMemory && seen.container) return seen.host.memory.quantity();
  if (figure.resource == api::kPods) return api::Quantity::ofUnits(kUsualMaxPods);
  if (figure.resource == api::kStorage && !seen.kubelet.disk.isUnlimited()) return seen.kubelet.disk.quantity();
  return node.shown(figure);
}

/// The figures of the previous size, but no more than the kubelet has: a change that was cut short may have reached it.
api::Figures offeredByKubelet(const Course& course, const api::KubeletSettings& kubelet, const api::Node& node,
                              const NodePlan& plan) {
  api::Figures offered = figuresFor(course.previous, node, plan.hold);
  offered.insert(plan.originalsBefore.figures.begin(), plan.originalsBefore.figures.end());
  const auto bound = [&offered](std::string_view resource, const api::Quantity& most) {
    std::optional<api::Quantity>& amount = offered[api::Figure::allocatable(resource)];
    amount = std::min(amount, std::optional(most));
  };
  if (kubelet.allocatableCpu) bound(api::kCpu, kubelet.allocatableCpu->quantity());
  if (kubelet.memory) bound(api::kMemory, memoryBoundsOf(kubelet, {}).pods.quantity());
  if (kubelet.maxPods) bound(api::kPods, api::Quantity::ofUnits(*kubelet.maxPods));
  return offered;
}

/// A pod that lands on room which only the next kubelet knows of would be failed, by this kubelet or by that one.
NodeTarget targetBeforeKubelet(const Course& course, const Observation& seen, const api::Node& node,
                               const NodePlan& plan) {
  if (!plan.restartsKubelet() || seen.kubelet.settings.forKubelet().empty()) return plan.finishNode;
  api::Figures offered = offeredByKubelet(course, seen.kubelet.settings, node, plan);
  api::Figures figures = plan.finishNode.figures;
  for (auto& [figure, amount] : figures) {
    if (api::isExtendedResource(figure.resource)) continue;
    amount = std::min(amount, std::max(offered[figure], node.shown(figure)));
  }
  // The mark lists the figures that are given back too, or the old kubelet would reset them to its own.
  return {api::encodeMark(seen.owner, figures), figures};
}

/// What the Node shows now, as far as its container has it. A rollback would do the same, but a rollback that is
/// blocked has no other behind it, and neither has a first size that was cut short.
std::optional<NodeTarget> targetToOfferAgain(const Observation& seen, const api::Node& node,
                                             const api::Figures& lowered) {
  const api::Limits limits = seen.container ? seen.container->limits : api::Limits{};
  const api::ResourceList has = api::Size{limits}.advertisedCapacity();
  api::Figures figures = lowered;
  for (auto& [figure, amount] : figures) {
    const bool isThere = !has.contains(figure.resource) || node.shown(figure) <= has.at(figure.resource);
    if (isThere) amount = std::max(amount, node.shown(figure));
  }
  if (figures == lowered) return std::nullopt;
  return NodeTarget{api::encodeMark(seen.owner, figures), figures};
}

}  // namespace

api::Figures figuresFor(const api::Size& size, const api::Node& node, const Hold& hold) {
  const bool kubeletDecides = hold.byKubelet && !hold.byPolicy;
  const auto reported = [kubeletDecides](api::Bytes bytes) {
    return (kubeletDecides ? api::inWholeKibibytes(bytes) : bytes).quantity();
  };
  api::Figures figures;
  for (auto [resource, capacity] : size.advertisedCapacity()) {
    api::Quantity kept = api::amountOf(size.reserved, resource);
    if (resource == api::kMemory) {
      capacity = reported(api::Bytes::of(capacity));
      kept = kept + size.kubelet.evictionMemory.value_or(api::Bytes{}).quantity() + node.hugePages();
    }
    figures[api::Figure::allocatable(resource)] = std::max(capacity - kept, api::Quantity());
    // The kubelet counts real CPUs and disks, and reserves the difference. That capacity is not ours to fight over.
    const bool measured = resource == api::kCpu || resource == api::kStorage;
    if (!kubeletDecides || !measured) figures[api::Figure::capacity(resource)] = capacity;
  }
  if (size.limits.swap && node.state.kubeletMinor >= kFirstMinorWithSwapStatus) {
    const api::Quantity swap = reported(*size.limits.swap);
    figures[api::Figure::swap()] = swap > api::Quantity() ? std::optional(swap) : std::nullopt;
  }
  return figures;
}

void planFigures(const Course& course, const Observation& seen, const api::Node& node, NodePlan& plan) {
  api::Figures& originals = plan.originalsBefore.figures;
  for (const auto& [figure, amount] : api::figuresOfMark(node.state.mark)) {
    if (!originals.contains(figure)) originals[figure] = guessOriginal(figure, seen, node);
  }
  const api::Figures ours = figuresFor(course.size, node, plan.hold);
  for (const auto& [figure, amount] : ours) {
    const auto& original = originals.try_emplace(figure, node.shown(figure)).first->second;
    plan.originalsAfter.figures[figure] = original;
    plan.hold.needed |= !api::isExtendedResource(figure.resource) && amount != original;
  }
  const bool sized = !ours.empty() || !course.size.limits.empty() || plan.hold.byKubelet;
  plan.finishNode = {.mark = sized ? api::encodeMark(seen.owner, ours) : "", .figures = ours};
  plan.finishNode.figures.insert(originals.begin(), originals.end());
  plan.beforeKubelet = targetBeforeKubelet(course, seen, node, plan);

  api::Figures lowest;
  for (const auto& [figure, amount] : plan.finishNode.figures) lowest[figure] = std::min(amount, node.shown(figure));
  if (NodeTarget{node.state.mark, lowest}.isShownBy(node)) return;
  const bool oneWriteWillDo = lowest == plan.finishNode.figures || (plan.resize.empty() && !plan.kubelet);
  plan.lowerNode = oneWriteWillDo ? plan.beforeKubelet : NodeTarget{api::encodeMark(seen.owner, lowest), lowest};
  plan.offerAgain = targetToOfferAgain(seen, node, plan.lowerNode->figures);
}

}  // namespace nodefit::plan
