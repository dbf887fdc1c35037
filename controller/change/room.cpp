#include "change/room.h"

namespace nodefit::controller {

api::ResourceList roomOn(Cluster& cluster, const std::string& nodeName, const api::NodeResources& resources,
                         const api::Size& size) {
  api::ResourceList room;
  for (const auto& [resource, capacity] : size.advertisedCapacity()) {
    const auto shown = resources.find(api::NodeResource::allocatable(resource));
    const bool matters = resource == api::kCpu || resource == api::kMemory;
    if (matters && shown != resources.end()) room[resource] = shown->second.value_or(api::Quantity());
  }
  const Result<api::Pods> pods = room.empty() ? api::Pods() : cluster.recentPods(nodeName);
  if (!pods) return {};
  for (auto& [resource, left] : room) {
    for (const api::Pod& pod : *pods) left = std::max(left - api::amountOf(pod.requests, resource), api::Quantity());
  }
  return room;
}

std::optional<api::Bytes> suggestedReservation(const api::Size& size, NodeContainer& container) {
  if (!size.limits.memory || size.reserved.contains(api::kMemory) || size.advertisesMoreMemory()) return std::nullopt;
  const Result<api::Usage> usage = container.usage({});
  if (!usage) return std::nullopt;
  // Half as much again, since the daemons grow with each pod, in steps of 64Mi.
  const std::int64_t daemons = std::max<std::int64_t>(
      usage->node.memory.value_or(api::Bytes{}).value - usage->pods.memory.value_or(api::Bytes{}).value, 0);
  const std::int64_t step = api::mebibytes(64).value;
  return api::Bytes{((daemons * 3 / 2 / step) + 1) * step};
}

}  // namespace nodefit::controller
