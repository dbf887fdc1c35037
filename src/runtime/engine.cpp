#include "nodefit/runtime/engine.h"

#include "cgroup.h"
#include "engines.h"
#include "nodefit/runtime/agent_client.h"

namespace nodefit::runtime {

Result<std::shared_ptr<Engine>> Engine::connect(std::shared_ptr<http::Client> http) {
  EngineApi api = TRY(EngineApi::negotiate(std::move(http)));
  return api.podmanVersion().empty() ? connectDocker(std::move(api)) : connectPodman(std::move(api));
}

Result<api::Limits> Engine::enforcedLimits(const Container& container) const {
  if (!container.running || inspectIsTruthful(container)) return container.limits;
  const Result<api::Limits> fromCgroup = readCgroupLimits(*this, container);
  // Talos has no agent to read its cgroup. From afar, what the engine has stored is all there is.
  if (failedWith(fromCgroup, ErrorKind::NotFound) && container.tool == NodeTool::Talos) return container.limits;
  return TRY(fromCgroup).orElse(container.limits);
}

Result<api::Usage> Engine::usage(const Container& container, const api::Pods& pods) const {
  // The cgroup comes first: it tells the pods' share, and before Docker 25 a sample of stats takes up to a second.
  const Result<api::Usage> fromCgroup = readCgroupUsage(*this, container, pods);
  return fromCgroup ? fromCgroup : api_.stats(container.id);
}

Result<std::shared_ptr<const api::Hardware>> Engine::machine(const Container& container) {
  if (const std::scoped_lock lock(mutex_); machine_) return machine_;
  api::Hardware machine;
  if (container.running) {
    const Result<api::Hardware> described = askAgent(*this, container, api::DescribeMachine{});
    const bool cannotTell = failedWith(described, ErrorKind::Stuck) || failedWith(described, ErrorKind::NotFound);
    if (!cannotTell) machine = TRY(described);
  }
  if (machine.cpus.empty()) machine.cpus = api::CpuSet::firstN(host_.cpuCount);
  auto shared = std::make_shared<const api::Hardware>(std::move(machine));
  // A guess from a container with no agent is not kept: the next container may know better.
  if (const std::scoped_lock lock(mutex_); shared->swap) machine_ = shared;
  return shared;
}

Result<> Engine::resize(const Container& container, const api::Limits& current, const api::Limits& changes) const {
  const auto change = [&](const api::Limits& limits) -> Result<> {
    if (limits.cpus && container.running && host_.cgroupVersion == 1) {
      TRY(moveChildCpusets(container, current, *limits.cpus));
    }
    return update(container, current, limits);
  };
  Result<> changed = change(changes);
  // The runtime writes one controller after another, and inspect will not show those that it had already written.
  if (failedWith(changed, ErrorKind::Failed)) std::ignore = change(current.alsoIn(changes));
  return changed;
}

/// cgroup v1 keeps each child's CPUs within its parent's, and never passes a change down. So the container first gets
/// both the old and the new CPUs, and the children then move within that.
Result<> Engine::moveChildCpusets(const Container& container, const api::Limits& current,
                                  const api::CpuSet& cpus) const {
  const api::CpuSet both = current.cpus.value_or(api::CpuSet()) | cpus;
  if (both != current.cpus) TRY(update(container, current, {.cpus = both}));
  const Result<api::Done> moved = askAgent(*this, container, api::MoveCpusets{cpus});
  if (moved) return {};
  const ErrorKind kind = moved.error().kind == ErrorKind::Stuck ? ErrorKind::Stuck : ErrorKind::Unavailable;
  return fail(kind, "cannot move the cgroups in {} to CPUs {}: {}", container.name, cpus.text(), moved.error().message);
}

std::pair<std::int64_t, std::int64_t> quotaAndPeriod(api::MilliCpu cpu, const Container& container) {
  constexpr std::int64_t kLeastQuota = 1000;
  if (cpu.isUnlimited()) return {-1, 0};
  const std::int64_t quota = cpu.value * (container.cpuPeriod > 0 ? container.cpuPeriod : kDefaultCpuPeriod) / 1000;
  if (quota >= kLeastQuota) return {quota, 0};
  return {std::max(cpu.value * kDefaultCpuPeriod / 1000, kLeastQuota), kDefaultCpuPeriod};
}

}  // namespace nodefit::runtime
