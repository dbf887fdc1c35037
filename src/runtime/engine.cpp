#include "nodefit/runtime/engine.h"

#include "cgroup.h"
#include "embedded/kDescribeMachineScript.h"
#include "embedded/kSetChildCpusetsScript.h"
#include "engines.h"

namespace nodefit::runtime {
namespace {

/// Reads the output of describe-machine.sh.
api::Machine parseMachine(std::string_view description) {
  api::Machine machine;
  for (const std::string_view line : split(description, '\n')) {
    const auto [key, value] = cut(line, ' ');
    if (key == "swap") machine.swap = api::Bytes{toInteger(value).value_or(0)};
    const api::CpuSet cpus = api::CpuSet::parse(value).value_or(api::CpuSet());
    if (key == "numa" && !cpus.empty()) machine.numaNodes.push_back(cpus);
    if (key == "core" && !machine.cpus.includes(cpus)) {
      machine.cores.push_back(cpus);
      machine.cpus = machine.cpus | cpus;
    }
  }
  return machine;
}

}  // namespace

Result<std::shared_ptr<Engine>> Engine::connect(std::shared_ptr<http::Client> http) {
  EngineApi api = TRY(EngineApi::negotiate(std::move(http)));
  return api.podmanVersion().empty() ? connectDocker(std::move(api)) : connectPodman(std::move(api));
}

Result<api::Limits> Engine::enforcedLimits(const Container& container) const {
  if (!container.running || inspectIsTruthful(container)) return container.limits;
  const Result<api::Limits> fromCgroup = readCgroupLimits(api_, container, host_.cgroupVersion);
  // Talos has no program to read its cgroup with. From afar, what the engine has stored is all there is.
  if (failedWith(fromCgroup, ErrorKind::NotFound) && container.tool == NodeTool::Talos) return container.limits;
  return TRY(fromCgroup).orElse(container.limits);
}

Result<api::Usage> Engine::usage(const Container& container, const api::Pods& pods) const {
  // The cgroup comes first: it tells the pods' share, and before Docker 25 a sample of stats takes up to a second.
  const Result<api::Usage> fromCgroup = readCgroupUsage(api_, container, host_.cgroupVersion, pods);
  return fromCgroup ? fromCgroup : api_.stats(container.id);
}

Result<std::shared_ptr<const api::Machine>> Engine::machine(const Container& container) {
  if (const std::scoped_lock lock(mutex_); machine_) return machine_;
  api::Machine machine;
  if (container.running && container.tool != NodeTool::Talos) {
    const Result<ExecResult> run = api_.exec(container.id, {"sh", "-c", std::string(kDescribeMachineScript)});
    const ExecResult described = failedWith(run, ErrorKind::Stuck) ? ExecResult{} : TRY(run);
    if (described.exitCode != 0 && !described.programMissing()) {
      return fail(ErrorKind::Unavailable, "cannot read the host's CPUs from {}: {}", container.name,
                  trim(described.err));
    }
    machine = parseMachine(described.out);
  }
  if (machine.cpus.empty()) machine.cpus = api::CpuSet::firstN(host_.cpuCount);
  auto shared = std::make_shared<const api::Machine>(std::move(machine));
  // A guess from a container with no shell is not kept: the next container may know better.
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
  const ExecResult moved =
      TRY(api_.exec(container.id, {"sh", "-c", std::string(kSetChildCpusetsScript), "nodefit", cpus.text()}));
  if (moved.exitCode == 0) return {};
  return fail(ErrorKind::Unavailable, "cannot move the cgroups in {} to CPUs {}: {}", container.name, cpus.text(),
              trim(moved.err));
}

std::pair<std::int64_t, std::int64_t> quotaAndPeriod(api::MilliCpu cpu, const Container& container) {
  constexpr std::int64_t kLeastQuota = 1000;
  if (cpu.isUnlimited()) return {-1, 0};
  const std::int64_t quota = cpu.value * (container.cpuPeriod > 0 ? container.cpuPeriod : kDefaultCpuPeriod) / 1000;
  if (quota >= kLeastQuota) return {quota, 0};
  return {std::max(cpu.value * kDefaultCpuPeriod / 1000, kLeastQuota), kDefaultCpuPeriod};
}

}  // namespace nodefit::runtime
