#include "change/room.h"

namespace nodefit::controller {

api::ResourceList roomOn(Cluster& cluster, const std::string& nodeName, const api::NodeResources& resources,
                         const api::Size& size) {
  if (plan::roomLeft(size, resources, {}).empty()) return {};
  const Result<api::Pods> pods = cluster.recentPods(nodeName);
  return pods ? plan::roomLeft(size, resources, *pods) : api::ResourceList();
}

std::optional<plan::Commitment> commitmentOn(Cluster& cluster, const std::string& nodeName, const api::Size& size) {
  if (!size.advertisesMoreMemory()) return std::nullopt;
  const Result<api::Pods> pods = cluster.recentPods(nodeName);
  return pods ? plan::commitmentOf(size, *pods) : std::nullopt;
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
