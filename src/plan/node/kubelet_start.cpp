#include "nodefit/plan/node/kubelet_start.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "nodefit/document/text.h"

namespace nodefit::plan {
namespace {

/// A flag outranks the configuration and replaces its whole map, while repeated flags merge by key. So a flag that is
/// in use is repeated, and otherwise the merging is left to the drop-in.
class StartBuilder {
 public:
  explicit StartBuilder(const api::Words& ownCommand) : ownCommand_(ownCommand) {}

  void set(const char* field, Json value) { config_[field] = std::move(value); }

  void repeat(std::string_view flag, std::string_view value) {
    if (api::flagValue(ownCommand_, flag)) start_.flags.push_back(fmt::format("--{}={}", flag, value));
  }

  void reserve(const std::string& resource, const std::string& amount) {
    start_.reserved[resource] = amount;
    config_["systemReserved"][resource] = amount;
    config_["kubeReserved"][resource] = "0";
    repeat("system-reserved", resource + "=" + amount);
    repeat("kube-reserved", resource + "=0");
  }

  void setHardThreshold(const std::string& signal, api::Bytes threshold) {
    // The kubelet refuses a threshold of 0, and ignores one of 0%.
    setHardThreshold(signal, threshold.value == 0 ? "0%" : std::to_string(threshold.value));
  }

  void setHardThreshold(const std::string& signal, const std::string& text) {
    start_.hardThresholds[signal] = text;
    config_["evictionHard"][signal] = text;
    repeat("eviction-hard", signal + "<" + text);
  }

  KubeletStart finish() {
    start_.dropIn = serialize(config_, 2) + "\n";
    return start_;
  }

 private:
  const api::Words& ownCommand_;
  Json config_{{"apiVersion", "kubelet.config.k8s.io/v1beta1"}, {"kind", "KubeletConfiguration"}};
  KubeletStart start_;
};

void configureMemory(const api::KubeletSettings& settings, StartBuilder& start) {
  start.reserve("memory", std::to_string(settings.reservedMemory.value));
  start.setHardThreshold("memory.available", settings.evictionMemory);
  if (!settings.dropsMemoryThresholds) return;
  start.setHardThreshold("allocatableMemory.available", api::Bytes{});
  start.set("evictionSoft", {{"memory.available", "0%"}, {"allocatableMemory.available", "0%"}});
  start.repeat("eviction-soft", "memory.available<0%,allocatableMemory.available<0%");
  start.set("evictionMinimumReclaim", {{"memory.available", "0"}});
  start.repeat("eviction-minimum-reclaim", "memory.available=0");
}

void configureCpu(api::MilliCpu allocatable, const KubeletView& view, StartBuilder& start) {
  const std::int64_t excess = api::wholeCpus(view.cpuCount).value - allocatable.value;
  start.reserve("cpu", fmt::format("{}m", std::max<std::int64_t>(excess, 0)));
  // A list of reserved CPUs would take the place of that amount.
  start.set("reservedSystemCPUs", "");
  start.repeat("reserved-cpus", "");
}

/// The user's threshold is kept, in bytes, so that it comes off allocatable exactly.
void configureStorage(api::Bytes allocatable, api::Bytes threshold, const KubeletView& view, StartBuilder& start) {
  const std::int64_t excess = view.disk.value - threshold.value - allocatable.value;
  start.reserve("ephemeral-storage", std::to_string(std::max<std::int64_t>(excess, 0)));
  start.setHardThreshold("nodefs.available", threshold);
}

void configurePods(std::int64_t most, StartBuilder& start) {
  start.set("maxPods", most);
  start.repeat("max-pods", std::to_string(most));
  start.set("podsPerCore", 0);
  start.repeat("pods-per-core", "0");
}

}  // namespace

KubeletStart kubeletStartFor(const api::KubeletSettings& settings, const KubeletView& view,
                             const api::Words& ownCommand) {
  StartBuilder start(ownCommand);
  if (settings.memory) configureMemory(settings, start);
  if (settings.allocatableCpu) configureCpu(*settings.allocatableCpu, view, start);
  if (settings.allocatableStorage) configureStorage(*settings.allocatableStorage, settings.diskThreshold, view, start);
  if (settings.limits.disk) start.setHardThreshold("imagefs.available", settings.diskThreshold);
  if (settings.pids) start.setHardThreshold("pid.available", "15%");
  if (settings.maxPods) configurePods(*settings.maxPods, start);
  if (!settings.swapBehavior.empty()) start.set("memorySwap", {{"swapBehavior", settings.swapBehavior}});
  return start.finish();
}

bool bearsOnSize(std::string_view flag) {
  constexpr auto kFlags = std::to_array<std::string_view>(
      {"--system-reserved", "--kube-reserved", "--eviction-hard", "--eviction-soft", "--eviction-minimum-reclaim",
       "--reserved-cpus", "--max-pods", "--pods-per-core", "--config", "--config-dir", "--root-dir"});
  // The settings file has one on each line.
  return std::ranges::count(kFlags, cut(flag, '=').first) > 0 && !flag.contains('\n');
}

bool actsAtStart(const api::KubeletSettings& settings) {
  return !settings.forKubelet().empty() || settings.podView || !(settings.limits == api::Limits{});
}

api::Processes pidsForPods(api::Processes limit, api::Processes ofDaemons) {
  return {std::max<std::int64_t>(limit.value - (limit.value / 10) - ofDaemons.value, 1)};
}

api::Bytes fileSystemFor(api::Bytes disk) {
  constexpr std::int64_t kBlock = 4096;
  constexpr std::int64_t kGroup = api::mebibytes(128).value;
  constexpr std::int64_t kLeastGroup = api::mebibytes(16).value;
  const std::int64_t inLastGroup = disk.value % kGroup;
  if (inLastGroup > 0 && inLastGroup < kLeastGroup) return {disk.value - inLastGroup + kLeastGroup};
  return {(disk.value + kBlock - 1) / kBlock * kBlock};
}

std::int64_t inodesFor(api::Bytes disk, std::int64_t fileCount) {
  // mkfs.ext4 gives one for each 16Ki by itself, and can give one for each block.
  return std::clamp(2 * fileCount, disk.value / 16'384, disk.value / 4096);
}

PodsCgroup podsCgroupFor(const api::KubeletSettings& settings, int cgroupVersion) {
  PodsCgroup pods;
  if (settings.memory) pods.memory = {settings.memory->value - settings.reservedMemory.value};
  if (settings.allocatableCpu) pods.cpuWeight = cpuWeightOf(*settings.allocatableCpu, cgroupVersion);
  return pods;
}

std::int64_t cpuWeightOf(api::MilliCpu cpu, int cgroupVersion) {
  const std::int64_t shares = std::clamp<std::int64_t>(cpu.value * 1024 / 1000, 2, 262'144);
  return cgroupVersion == 1 ? shares : 1 + ((shares - 2) * 9999 / 262'142);
}

}  // namespace nodefit::plan
