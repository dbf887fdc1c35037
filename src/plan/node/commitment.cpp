#include "nodefit/plan/node/commitment.h"

#include "nodefit/plan/node/kubelet_rules.h"

namespace nodefit::plan {
namespace {

api::Quantity requestedBy(const api::Pods& pods, std::string_view resource) {
  api::Quantity sum;
  for (const api::Pod& pod : pods) {
    if (!pod.isFinished) sum = sum + api::amountOf(pod.requests, resource);
  }
  return sum;
}

}  // namespace

std::string Commitment::text() const {
  return fmt::format("pods request {} of the {} that it really has", api::roughly(requested), api::roughly(real));
}

std::optional<Commitment> commitmentOf(const api::Size& size, const api::Pods& pods) {
  if (!size.advertisesMoreMemory() || !size.limits.memory) return std::nullopt;
  return Commitment{api::Bytes::of(requestedBy(pods, api::kMemory)), *size.limits.memory};
}

api::ResourceList roomLeft(const api::Size& size, const api::NodeResources& resources, const api::Pods& pods) {
  api::ResourceList room;
  for (const auto& [resource, capacity] : size.advertisedCapacity()) {
    const auto shown = resources.find(api::NodeResource::allocatable(resource));
    if ((resource != api::kCpu && resource != api::kMemory) || shown == resources.end()) continue;
    api::Quantity allocatable = shown->second.value_or(api::Quantity());
    if (resource == api::kMemory && size.advertisesMoreMemory()) {
      allocatable = std::min(allocatable, memoryBoundsOf(kubeletSettingsFor(size, {}), {}).pods.quantity());
    }
    room[resource] = std::max(allocatable - requestedBy(pods, resource), api::Quantity());
  }
  return room;
}

}  // namespace nodefit::plan
