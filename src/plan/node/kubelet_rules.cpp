#include "nodefit/plan/node/kubelet_rules.h"

#include <algorithm>

#include "nodefit/plan/node/disk.h"
#include "nodefit/plan/node/kubelet_start.h"
#include "nodefit/plan/node/live_resize.h"
#include "nodefit/plan/node/trial.h"

namespace nodefit::plan {
namespace {

using api::Checked;
using api::Reason;

/// The most memory that the user's other thresholds keep free.
api::Bytes otherMemoryThresholds(const api::KubeletConfig& config, api::Bytes memory) {
  api::Bytes highest = config.softMemory.of(memory);
  for (const api::Threshold& threshold : config.allocatableMemory) highest = std::max(highest, threshold.of(memory));
  return highest;
}

/// Thresholds that were written for the host would hold a small node under MemoryPressure for good.
bool crowdsOutPods(const api::KubeletConfig& config, api::Bytes memory) {
  return otherMemoryThresholds(config, memory).value + config.memoryReclaim.of(memory).value > memory.value / 4;
}

template <class... Args>
std::unexpected<api::Condition> conflict(fmt::format_string<Args...> format, Args&&... args) {
  return api::refuse(Reason::KubeletConflict, "its kubelet has {}", fmt::format(format, std::forward<Args>(args)...));
}

Checked<> checkCpuManager(const api::KubeletSettings& settings, const Observation& seen) {
  const api::KubeletConfig& config = seen.kubelet.config;
  if (!settings.allocatableCpu || !config.staticCpuManager) return {};
  if (settings.cpus) {
    return conflict(
        "cpuManagerPolicy: static, which does not start once its CPUs have changed; remove that, or use limits.cpu "
        "in place of cpuPinning");
  }
  if (!config.reservedCpus.empty()) {
    return conflict(
        "cpuManagerPolicy: static with reservedSystemCPUs: {}, which fixes its allocatable CPU; remove "
        "reservedSystemCPUs, or size no CPU",
        quote(config.reservedCpus));
  }
  if (*settings.allocatableCpu >= api::wholeCpus(seen.host.cpuCount)) {
    return conflict("cpuManagerPolicy: static, which needs some CPU to be reserved; set reserved.cpu");
  }
  if (config.strictCpuReservation && *settings.allocatableCpu < api::wholeCpus(1)) {
    return conflict(
        "strict-cpu-reservation, which would leave pods no CPU; remove that option, or leave 1 CPU allocatable");
  }
  return {};
}

Checked<> checkRoomForPods(const api::KubeletSettings& settings) {
  if (!settings.memory || settings.reservedMemory.value + settings.evictionMemory.value < settings.memory->value) {
    return {};
  }
  return conflict("a memory.available threshold of {}, which leaves pods nothing of {}; set kubelet.evictionMemory",
                  api::roughly(settings.evictionMemory), api::roughly(*settings.memory));
}

Checked<> checkMemoryManager(const api::KubeletSettings& settings, const api::KubeletConfig& config) {
  const api::Bytes kept{settings.reservedMemory.value + settings.evictionMemory.value};
  if (!settings.memory || config.staticMemoryReservation.value_or(kept) == kept) return {};
  return conflict(
      "memoryManagerPolicy: Static with a reservedMemory of {0}, and this size keeps {1}; make reserved.memory and "
      "kubelet.evictionMemory add up to {0}",
      config.staticMemoryReservation.value_or(kept).text(), kept.text());
}

Checked<> checkEnforcedReservations(const api::KubeletSettings& settings, const api::KubeletConfig& config) {
  for (const char* reservation : {"system-reserved", "kube-reserved"}) {
    if (!settings.memory || !config.enforced.contains(reservation)) continue;
    return conflict(
        "{} in enforceNodeAllocatable, which would make reserved.memory a limit on the node's own daemons; remove it "
        "there, or size no memory",
        reservation);
  }
  return {};
}

Checked<> checkStorage(const api::KubeletSettings& settings, const Observation& seen) {
  if (!settings.allocatableStorage) return {};
  if (!seen.kubelet.config.countsStorage) {
    return conflict("localStorageCapacityIsolation: false; remove that, or size no disk or ephemeral-storage");
  }
  const api::Bytes most{settings.limits.disk.value_or(seen.kubelet.disk).value - settings.diskThreshold.value};
  if (seen.policy || *settings.allocatableStorage <= most) return {};
  return conflict("a nodefs.available threshold of {}, which leaves {} of the disk; lower capacity.ephemeral-storage",
                  quote(seen.kubelet.config.hardDisk.text), api::roughly(most));
}

/// Each pod is owed its own range of the 2³² user IDs, and the first range is the node's.
Checked<> checkUserNamespaces(const api::KubeletSettings& settings, const Observation& seen) {
  constexpr int kFirstMinorWithUserNamespaces = 33;
  const api::KubeletConfig& config = seen.kubelet.config;
  const bool onByDefault = seen.node && seen.node->state.kubeletMinor >= kFirstMinorWithUserNamespaces;
  const std::int64_t most = ((std::int64_t{1} << 32) / config.idsPerPod) - 1;
  if (!config.userNamespaceGate.value_or(onByDefault) || settings.maxPods.value_or(0) <= most) return {};
  return conflict("user namespaces with {} IDs for each pod, which is enough for {} pods; lower capacity.pods",
                  config.idsPerPod, most);
}

void addMemory(api::KubeletSettings& settings, const api::Size& size, api::Bytes limit,
               const api::KubeletState& kubelet) {
  constexpr api::Bytes kUsualThreshold = api::mebibytes(100);
  constexpr api::Bytes kRoomForDaemons = api::mebibytes(256);
  const api::Bytes memory = api::inWholeKibibytes(limit);
  settings.memory = memory;
  settings.swap = api::inWholeKibibytes(size.limits.swap.value_or(api::Bytes{}));
  settings.reservedMemory = api::Bytes::of(api::amountOf(size.reserved, api::kMemory));
  settings.dropsMemoryThresholds = crowdsOutPods(kubelet.config, memory);

  const api::Bytes own = kubelet.config.hardMemory.of(memory);
  const bool hasRoomForIt = settings.reservedMemory.value + kUsualThreshold.value < memory.value;
  const bool isAuto = size.kubelet.autoEviction && kubelet.restart != api::Restart::Never && hasRoomForIt;
  // A size never turns eviction off.
  const api::Bytes kept = own.value == 0 && (isAuto || settings.dropsMemoryThresholds) ? kUsualThreshold : own;
  settings.evictionMemory = size.kubelet.evictionMemory.value_or(kept);

  // The pods' cgroup stops short of the limit, so that the kubelet and containerd never run out with them.
  if (size.advertisesMoreMemory() && !kubelet.config.staticMemoryReservation) {
    const api::Bytes quarter = api::mebibytes((memory.value - settings.evictionMemory.value) / 4 >> 20);
    settings.reservedMemory = std::max(settings.reservedMemory, std::min(kRoomForDaemons, quarter));
  }
}

void addStorage(api::KubeletSettings& settings, const api::Size& size, const api::KubeletState& kubelet) {
  const api::ResourceList capacity = size.advertisedCapacity();
  if (!capacity.contains(api::kStorage)) return;
  settings.diskThreshold = size.thresholdOf(api::kStorage);
  settings.allocatableStorage =
      api::Bytes::of(api::amountOf(capacity, api::kStorage) - api::amountOf(size.reserved, api::kStorage) -
                     settings.diskThreshold.quantity());
  if (!settings.limits.disk && !kubelet.disk.isUnlimited()) {
    settings.diskThreshold = kubelet.config.hardDisk.of(kubelet.disk);
  }
}

std::optional<std::int64_t> podAddressesOf(const api::Node& node) {
  const auto [network, prefix] = cut(node.state.podCidr, '/');
  const std::int64_t hostBits = (network.contains(':') ? 128 : 32) - toInteger(prefix).value_or(0);
  if (hostBits < 2 || hostBits > 20) return std::nullopt;
  return (std::int64_t{1} << hostBits) - 2;
}

}  // namespace

bool wantsSync(const api::Size& size) { return !kubeletSettingsFor(size, {}).empty(); }

api::KubeletSettings kubeletSettingsFor(const api::Size& size, const api::KubeletState& kubelet) {
  if (!size.kubelet.sync || !kubelet.obstacle.empty()) return {};
  const auto reserved = [&size](std::string_view resource) { return api::amountOf(size.reserved, resource); };
  api::KubeletSettings settings{.cpus = size.limits.cpus,
                                .swapBehavior = size.kubelet.swapBehavior,
                                .liftsTaskLimit = size.limits.pids && kubelet.restart == api::Restart::Alone,
                                .podView = size.podsSeeNode,
                                .podViewCpu = size.podsSeeNode ? size.limits.cpu : std::nullopt};
  if (const auto cpu = size.limits.usableCpu()) {
    settings.allocatableCpu = api::MilliCpu::of(cpu->quantity() - reserved(api::kCpu));
  }
  if (size.limits.memory) addMemory(settings, size, *size.limits.memory, kubelet);
  // k3s would share the files that show a kubelet its pids with every process of the node.
  if (kubelet.restart == api::Restart::Alone) settings.pids = size.limits.pids;
  api::forEachLimitOfAgent([&](const auto& limit) { limit.in(settings.limits) = limit.in(size.limits); });
  addStorage(settings, size, kubelet);
  if (size.capacity.contains(api::kPods)) settings.maxPods = api::amountOf(size.capacity, api::kPods).units();
  if (actsAtStart(settings)) {
    std::ranges::copy_if(kubelet.config.configuredFlags, std::back_inserter(settings.configuredFlags), bearsOnSize);
  }
  settings.mayRestartNode = size.kubelet.mayRestartNode && !settings.empty();
  return settings;
}

api::Checked<> checkKubeletConfig(const api::Size& size, const Observation& seen) {
  const api::KubeletSettings settings = kubeletSettingsFor(size, seen.kubelet);
  const api::KubeletConfig& config = seen.kubelet.config;
  TRY(checkCpuManager(settings, seen));
  TRY(checkRoomForPods(settings));
  TRY(checkMemoryManager(settings, config));
  TRY(checkEnforcedReservations(settings, config));
  TRY(checkStorage(settings, seen));
  TRY(checkUserNamespaces(settings, seen));
  if (settings.swapBehavior.empty() || config.swapGate) return {};
  return conflict("the feature gate NodeSwap turned off; turn it on, or remove kubelet.swapBehavior");
}

api::Checked<> checkEnforcement(const Observation& seen) {
  const api::KubeletState& kubelet = seen.kubelet;
  const api::KubeletSettings& settings = kubelet.settings;
  if (!kubelet.healthy || !kubelet.config.enforced.contains("pods")) return {};
  constexpr std::string_view kFix = "look for a kubelet setting that overrides this, or set kubelet.sync: Never";
  if (settings.memory && kubelet.podMemoryLimit) {
    const api::Bytes wanted{settings.memory->value - settings.reservedMemory.value};
    if (!api::unmetLimits({.memory = wanted}, {.memory = kubelet.podMemoryLimit}).empty()) {
      return api::refuse(Reason::KubeletSyncFailed, "the kubelet gives its pods {} of memory, and not {}; {}",
                         api::roughly(*kubelet.podMemoryLimit), api::roughly(wanted), kFix);
    }
  }
  if (!settings.allocatableCpu || !kubelet.podCpuWeight) return {};
  if (std::abs(*kubelet.podCpuWeight - cpuWeightOf(*settings.allocatableCpu, seen.host.cgroupVersion)) <= 1) return {};
  return api::refuse(Reason::KubeletSyncFailed, "the kubelet gives its pods a CPU weight of {}, which is not {}; {}",
                     *kubelet.podCpuWeight, settings.allocatableCpu->text(), kFix);
}

api::Checked<> checkTookEffect(const Observation& seen) {
  if (diskMoveFor(seen.kubelet.settings, seen)) {
    return api::refuse(
        Reason::KubeletSyncFailed, "its files could not be moved, and are all where they were: {}",
        seen.kubelet.diskError.empty() ? "see `journalctl -u nodefit-disk` in the node" : seen.kubelet.diskError);
  }
  // A kubelet sizes its pods' cgroup in the background, which one with next to no CPU may never get round to.
  const bool isStarving = isOnTrial(seen) && seen.container && seen.container->limits.usableCpu() < kLeastLiveCpu;
  if (isStarving && !checkEnforcement(seen)) return api::refuse(Reason::NodeUnresponsive, "the kubelet");
  for (const auto& [enforcer, error] : seen.kubelet.drifted) TRY(checkEnforcer(seen.kubelet, enforcer));
  return checkEnforcement(seen);
}

api::Checked<> checkEnforcer(const api::KubeletState& kubelet, const std::string& enforcer) {
  if (!kubelet.drifted.contains(enforcer)) return {};
  const std::string& error = kubelet.drifted.at(enforcer);
  return api::refuse(Reason::KubeletSyncFailed,
                     "the size did not take effect in the node ({}); fix that, or set kubelet.sync: Never. It said: {}",
                     enforcer, error.empty() ? "nothing" : error);
}

MemoryBounds memoryBoundsOf(const api::KubeletSettings& settings, const api::KubeletConfig& config) {
  if (!settings.memory) return {};
  const std::int64_t memory = settings.memory->value;
  const api::Bytes others = settings.dropsMemoryThresholds ? api::Bytes{} : otherMemoryThresholds(config, {memory});
  return {.node = {memory - std::max(settings.evictionMemory, others).value},
          .pods = {memory - settings.evictionMemory.value - settings.reservedMemory.value}};
}

std::vector<std::string> notesOn(const api::Size& size, const Observation& seen) {
  const api::KubeletSettings settings = kubeletSettingsFor(size, seen.kubelet);
  std::vector<std::string> notes;
  if (settings.allocatableCpu && !seen.kubelet.config.reservedCpus.empty()) {
    notes.emplace_back("reserved.cpu takes the place of the kubelet's reservedSystemCPUs");
  }
  if (settings.dropsMemoryThresholds) {
    notes.emplace_back(
        "the kubelet's other memory thresholds are off, since they would take over a quarter of the node; the hard one "
        "evicts");
  }
  if (size.capacity.contains(api::kStorage) && !size.limits.disk) {
    notes.emplace_back("ephemeral-storage is advertised but not enforced; limits.disk enforces it");
  }
  const auto addresses = seen.node ? podAddressesOf(*seen.node) : std::nullopt;
  if (addresses && api::amountOf(size.capacity, api::kPods).units() > *addresses) {
    notes.push_back(fmt::format("its pods' addresses end at {} ({}), short of capacity.pods", *addresses,
                                seen.node ? seen.node->state.podCidr : ""));
  }
  return notes;
}

}  // namespace nodefit::plan
