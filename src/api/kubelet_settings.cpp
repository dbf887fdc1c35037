#include "nodefit/api/kubelet.h"
#include "nodefit/document/text.h"

namespace nodefit::api {
namespace {

void readSetting(KubeletSettings& settings, std::string_view key, std::string_view value) {
  const std::int64_t number = std::clamp<std::int64_t>(toInteger(value).value_or(0), 0, std::int64_t{1} << 52);
  if (key == "allocatable_millicpu") settings.allocatableCpu = MilliCpu{number};
  if (key == "pinned_cpus") settings.cpus = CpuSet::parse(value).value_or(CpuSet());
  if (key == "memory_kib") settings.memory = Bytes{number * 1024};
  if (key == "swap_kib") settings.swap = {number * 1024};
  if (key == "reserved_memory_bytes") settings.reservedMemory = {number};
  if (key == "eviction_memory_bytes") settings.evictionMemory = {number};
  if (key == "drop_memory_thresholds") settings.dropsMemoryThresholds = true;
  if (key == "allocatable_storage_bytes") settings.allocatableStorage = Bytes{number};
  if (key == "disk_threshold_bytes") settings.diskThreshold = {number};
  if (key == "pids") settings.pids = Processes{number};
  forEachLimitOfAgent([&](const auto& limit) {
    if (key == limit.agentKey) limit.in(settings.limits).emplace(number);
  });
  if (key == "max_pods") settings.maxPods = number;
  if (key == "swap_behavior") settings.swapBehavior = value;
  if (key == "configured_flag") settings.configuredFlags.emplace_back(value);
  if (key == "lift_task_limit") settings.liftsTaskLimit = true;
  if (key == "pod_view") settings.podView = true;
  if (key == "pod_view_millicpu") settings.podViewCpu = MilliCpu{number};
  if (key == "may_restart_node") settings.mayRestartNode = true;
}

}  // namespace

KubeletSettings KubeletSettings::parse(std::string_view text) {
  KubeletSettings settings;
  for (const std::string_view line : split(text, '\n')) {
    const auto [key, value] = cut(line, '=');
    readSetting(settings, key, value);
  }
  return settings;
}

std::string KubeletSettings::text() const {
  std::string lines;
  const auto line = [&lines](std::string_view key, const auto& value) { lines += fmt::format("{}={}\n", key, value); };
  if (allocatableCpu) line("allocatable_millicpu", allocatableCpu->value);
  if (cpus) line("pinned_cpus", cpus->text());
  if (memory) {
    line("memory_kib", memory->value / 1024);
    line("swap_kib", swap.value / 1024);
    line("reserved_memory_bytes", reservedMemory.value);
    line("eviction_memory_bytes", evictionMemory.value);
  }
  if (dropsMemoryThresholds) line("drop_memory_thresholds", 1);
  if (allocatableStorage) line("allocatable_storage_bytes", allocatableStorage->value);
  if (diskThreshold.value > 0) line("disk_threshold_bytes", diskThreshold.value);
  if (pids) line("pids", pids->value);
  forEachLimitOfAgent([&](const auto& limit) {
    if (const auto& amount = limit.in(limits)) line(limit.agentKey, amount->value);
  });
  if (maxPods) line("max_pods", *maxPods);
  if (!swapBehavior.empty()) line("swap_behavior", swapBehavior);
  for (const std::string& flag : configuredFlags) line("configured_flag", flag);
  if (liftsTaskLimit) line("lift_task_limit", 1);
  if (podView) line("pod_view", 1);
  if (podViewCpu) line("pod_view_millicpu", podViewCpu->value);
  if (mayRestartNode) line("may_restart_node", 1);
  return lines.empty() ? lines : "format=1\n" + lines;
}

KubeletSettings KubeletSettings::forKubelet() const {
  KubeletSettings part = *this;
  part.limits = {.disk = limits.disk};
  part.liftsTaskLimit = false;
  part.podView = false;
  part.podViewCpu.reset();
  part.mayRestartNode = false;
  return part;
}

}  // namespace nodefit::api
