#include "nodefit/plan/node/previous_size.h"

#include <utility>

namespace nodefit::plan {
namespace {

/// Adds to a size the capacity and the reservation that one of the mark's allocatable resources implies.
void inheritResource(api::Size& size, const std::string& resource, const api::NodeResources& marked,
                     const Observation& seen) {
  const auto listed = [&marked](const api::NodeResource& nodeResource) {
    return marked.contains(nodeResource) ? marked.at(nodeResource) : std::nullopt;
  };
  const auto allocatable = listed(api::NodeResource::allocatable(resource));
  const auto capacity = listed(api::NodeResource::capacity(resource));
  if (!allocatable) return;
  const bool wasLimited = api::Size{seen.originals.limits}.advertisedCapacity().contains(resource) ||
                          (resource == api::kStorage && size.limits.disk);
  const api::ResourceList limited = size.advertisedCapacity();
  const bool overrides = limited.contains(resource) && capacity > limited.at(resource);
  if (!wasLimited || overrides) size.capacity[resource] = capacity.value_or(*allocatable);
  if (wasLimited && !limited.contains(resource)) return;

  api::Quantity kept = capacity.value_or(api::amountOf(size.advertisedCapacity(), resource)) - *allocatable;
  kept = kept - size.thresholdOf(resource).quantity();
  if (resource == api::kMemory && seen.node) kept = kept - seen.node->hugePages();
  if (kept > api::Quantity()) size.reserved[resource] = kept;
}

api::Size inheritedSize(const Observation& seen, const ObservedContainer& container) {
  const api::KubeletSettings& settings = seen.kubelet.settings;
  const api::Limits worked = seen.record.trial ? seen.record.trial->before.orElse(container.limits) : container.limits;
  api::Size size{.limits = worked.alsoIn(api::unmetLimits(seen.originals.limits, worked)),
                 .kubelet = {.sync = seen.originals.kubeletSynced,
                             .swapBehavior = settings.swapBehavior,
                             .mayRestartNode = settings.mayRestartNode},
                 .podsSeeNode = settings.podView};
  // What has no limit has no size, whoever lifted it.
  api::forEachLimit([&size](const auto& limit) {
    auto& amount = limit.in(size.limits);
    if (amount && amount->isUnlimited()) amount.reset();
  });
  size.limits.swap = size.limits.memory ? std::optional(size.limits.swap.value_or(api::Bytes{})) : std::nullopt;
  const std::size_t cpuCount = size.limits.cpus.value_or(api::CpuSet()).size();
  if (cpuCount == 0 || std::cmp_greater_equal(cpuCount, seen.host.cpuCount)) size.limits.cpus.reset();
  if (size.limits.memory && settings.evictionMemory.value > 0) size.kubelet.evictionMemory = settings.evictionMemory;
  size.limits = settings.limits.orElse(size.limits);
  if (settings.limits.disk && settings.diskThreshold != size.thresholdOf(api::kStorage)) {
    size.kubelet.evictionDisk = settings.diskThreshold.text();
  }
  const api::NodeResources marked = seen.node ? api::resourcesOfMark(seen.node->state.mark) : api::NodeResources{};
  for (const auto& [nodeResource, amount] : marked) {
    if (nodeResource.list == api::NodeResource::List::Allocatable) {
      inheritResource(size, nodeResource.resource, marked, seen);
    }
  }
  if (!api::checkReservations(size).empty()) size.reserved.clear();
  return size;
}

}  // namespace

bool looksUndisturbed(const api::Binding& binding, const Observation& seen) {
  if (!seen.container || !binding.status.applied) return false;
  const api::Limits& present = seen.container->limits;
  const bool hasItsSize = api::unmetLimits(binding.status.applied->limits, present).empty();
  // A restore by hand shows only in a limit that differs from its original.
  const bool wouldShowARestore = !api::unmetLimits(seen.originals.limits, present).empty();
  return hasItsSize && wouldShowARestore;
}

bool isInherited(const api::Binding& binding, const Observation& seen) {
  const bool wroteTheRecord = !binding.meta.uid.empty() && seen.record.bindingUid == binding.meta.uid;
  const bool knowsNoSize = binding.originals.empty() && !binding.status.applied;
  return seen.container && !seen.originals.empty() && knowsNoSize && !wroteTheRecord;
}

std::optional<api::Size> previousSize(const api::Binding& binding, const Observation& seen) {
  if (seen.container && isInherited(binding, seen)) return inheritedSize(seen, *seen.container);
  // Somebody took the node out of that size on purpose, perhaps because it could not run at it.
  const bool hadARecord = binding.originals.empty() ? !binding.status.applied.value_or(api::Size{}).limits.empty()
                                                    : binding.lists(seen.originals.containerId);
  const bool wasRestored = seen.container && hadARecord && seen.record.originals.empty();
  return wasRestored && !looksUndisturbed(binding, seen) ? std::nullopt : binding.status.applied;
}

}  // namespace nodefit::plan
