#include "nodefit/plan/shrink_guard.h"

namespace nodefit::plan {
namespace {

template <class Unit>
api::Judged<> checkHeadroom(std::optional<Unit> used, std::optional<Unit> bound, std::string_view what) {
  if (!used || !bound || used->value <= bound->value - (bound->value / 10)) return {};
  return api::refuse(api::Reason::ShrinkBlocked,
                     "{} would not fit in {} with a tenth to spare (see `nodefit status`); stop some pods, raise the "
                     "size, or set shrinkPolicy: Force",
                     what, bound->text());
}

}  // namespace

api::Judged<> ShrinkGuard::check(const api::PodDemand& demand) const {
  for (const auto& [resource, bound] : allocatable) {
    if (const api::Quantity requested = api::amountOf(demand.requests, resource); requested > bound) {
      return api::refuse(api::Reason::ShrinkBlocked,
                         "its pods request {} of {}, and only {} would be allocatable; move some pods, raise the size, "
                         "or set shrinkPolicy: Force",
                         requested.text(), resource, bound.text());
    }
  }
  if (cpuQuota && demand.largestCpuLimit > *cpuQuota) {
    return api::refuse(api::Reason::ShrinkBlocked,
                       "pod {} has a CPU limit of {}, and cgroup v1 allows none above the node's {}; lower the pod's "
                       "limit, or raise limits.cpu",
                       demand.largestCpuLimitPod, demand.largestCpuLimit.text(), cpuQuota->text());
  }
  return {};
}

api::Judged<> ShrinkGuard::check(const api::Usage& usage) const {
  TRY(checkHeadroom(std::optional(usage.memory), memory, "the memory in use"));
  TRY(checkHeadroom(usage.podMemory, podMemory, "the memory that its pods use"));
  return checkHeadroom(std::optional(usage.processes), processes, "the running processes");
}

}  // namespace nodefit::plan
