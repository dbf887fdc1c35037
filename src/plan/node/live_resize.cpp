#include "nodefit/plan/node/live_resize.h"

#include "nodefit/plan/node/support.h"

namespace nodefit::plan {
namespace {

/// Whether the kubelet's own idea of its memory has consequences that no file or cgroup can correct afterwards.
bool fixesMemoryAtStart(const api::KubeletSettings& wanted, const api::KubeletConfig& config) {
  const bool limitsSwap = wanted.swapBehavior.empty() ? config.limitedSwap : wanted.swapBehavior == "LimitedSwap";
  return (limitsSwap && wanted.swap.value > 0) || config.staticMemoryReservation.has_value();
}

/// A kubelet also keeps its first memory for its containers' OOM scores, and for the metric machine_memory_bytes. A
/// restart fixes both, so it is taken wherever it is harmless. Elsewhere the agent corrects the scores.
bool restartsForMemory(const api::KubeletSettings& wanted, const Observation& seen) {
  constexpr int kFirstMinorThatRecordsRequests = 33;
  if (!seen.node || wanted.memory == seen.kubelet.started.memory || !mayRestart(wanted, seen.kubelet)) return false;
  const int minor = seen.node->state.kubeletMinor;
  const bool agentCanScore =
      minor >= kFirstMinorThatRecordsRequests && seen.kubelet.config.recordsRequests && runcObstacleOf(seen).empty();
  return minor >= kFirstMinorThatKeepsReadiness || !agentCanScore;
}

}  // namespace

std::vector<std::string> fieldsAwaitingRestart(const api::KubeletSettings& wanted, const api::Limits& limits,
                                               const Observation& seen) {
  const api::KubeletState& kubelet = seen.kubelet;
  const api::KubeletSettings& started = kubelet.started;
  const bool isOwnProcess = kubelet.restart == api::Restart::Alone;
  const bool isFirstSync = isOwnProcess && started.forKubelet().empty();
  const bool canBeLive =
      seen.policy && !isFirstSync && !wanted.forKubelet().empty() && kubelet.config.enforced.contains("pods");
  const bool needsTrial = isOwnProcess && limits.usableCpu() < kLeastLiveCpu;
  const bool cpuIsLive = canBeLive && wanted.allocatableCpu && !needsTrial && !kubelet.config.staticCpuManager;
  // A kubelet with mounts of its own is given its meminfo when it starts, and the file can only be rewritten later.
  const bool memoryIsLive = canBeLive && wanted.memory && (started.memory || !isOwnProcess) &&
                            wanted.dropsMemoryThresholds == started.dropsMemoryThresholds &&
                            !fixesMemoryAtStart(wanted, kubelet.config) && !restartsForMemory(wanted, seen);
  const bool storageIsLive = canBeLive && wanted.allocatableStorage && started.allocatableStorage &&
                             wanted.diskThreshold == started.diskThreshold;

  std::vector<std::string> fields;
  const auto list = [&fields](const char* field, bool awaits) {
    if (awaits) fields.emplace_back(field);
  };
  list("limits.cpu", wanted.allocatableCpu != started.allocatableCpu && !cpuIsLive);
  list("cpuPinning", wanted.cpus != started.cpus);
  const bool memoryDiffers =
      wanted.memory != started.memory || wanted.dropsMemoryThresholds != started.dropsMemoryThresholds;
  list("limits.memory", memoryDiffers && !memoryIsLive);
  list("reserved.memory", wanted.reservedMemory != started.reservedMemory && !memoryIsLive);
  list("limits.swap", wanted.swap != started.swap);
  list("kubelet.evictionMemory", wanted.evictionMemory != started.evictionMemory);
  list("kubelet.swapBehavior", wanted.swapBehavior != started.swapBehavior);
  const bool storageDiffers =
      wanted.allocatableStorage != started.allocatableStorage || wanted.diskThreshold != started.diskThreshold;
  list(wanted.limits.disk ? "kubelet.evictionDisk" : "capacity.ephemeral-storage", storageDiffers && !storageIsLive);
  list("limits.pids", wanted.pids.has_value() != started.pids.has_value());
  list("capacity.pods", wanted.maxPods != started.maxPods);
  list("the kubelet-arg of k3s's configuration",
       wanted.configuredFlags != started.configuredFlags && fields.empty() && !started.empty());
  return fields;
}

api::Checked<> checkSameStart(const api::KubeletState& planned, const Observation& seen) {
  const bool isStopped = seen.run() == WallTime();
  if (isStopped || seen.kubelet.started.forKubelet() == planned.started.forKubelet()) return {};
  return api::refuse(api::Reason::Progressing, "something else has restarted the kubelet");
}

bool mayRestart(const api::KubeletSettings& wanted, const api::KubeletState& kubelet) {
  if (kubelet.restart != api::Restart::WithNode) return kubelet.restart == api::Restart::Alone;
  if (!wanted.empty()) return wanted.mayRestartNode;
  // What a restart of the node brought about, another may undo.
  return kubelet.settings.empty() ? kubelet.started.mayRestartNode : kubelet.settings.mayRestartNode;
}

}  // namespace nodefit::plan
