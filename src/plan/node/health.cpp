#include "nodefit/plan/node/health.h"

#include "nodefit/plan/node/disk.h"
#include "nodefit/plan/node/kubelet_rules.h"
#include "nodefit/plan/node/wait.h"

namespace nodefit::plan {
namespace {

constexpr std::string_view kHasNotReported =
    "its Node has not reported since the container started; see whether its kubelet can reach the API server";

std::string kubeletIsDown(const api::KubeletState& kubelet) {
  return "its kubelet does not run; fix its configuration. It said: " + kubelet.lastError;
}

}  // namespace

bool wasNotReadyBefore(const Observation& seen) {
  if (!seen.node || !seen.node->state.saysItIsNotReady) return false;
  return seen.record.empty() || seen.record.notReadySince == seen.node->state.notReadySince;
}

bool hasReportedSinceStart(const Observation& seen) {
  return !seen.node || !seen.node->reportedAt ||
         *seen.node->reportedAt >= std::chrono::floor<std::chrono::seconds>(seen.run());
}

std::optional<api::Condition> troubleWithHealth(const Observation& seen, WallTime now) {
  const api::KubeletState& kubelet = seen.kubelet;
  if (seen.run() != WallTime() && !kubelet.settings.empty() && !kubelet.healthy) {
    if (now - seen.run() < kGraceOfANewNode || kubelet.movesDisk) {
      return Wait{"for its kubelet to come up"}.condition();
    }
    return api::Condition{api::Reason::NodeNotReady, kubeletIsDown(kubelet)};
  }
  if (!seen.node) return std::nullopt;
  if (!hasReportedSinceStart(seen)) {
    if (now - seen.run() < kGraceOfANewNode) return Wait{"for its Node to report again"}.condition();
    return api::Condition{api::Reason::NodeNotReady, std::string(kHasNotReported)};
  }
  const std::optional<WallTime> since = seen.node->state.notReadySince;
  if (!since || wasNotReadyBefore(seen) || now - *since < kGraceOfANewNode) return std::nullopt;
  return api::Condition{api::Reason::NodeNotReady,
                        fmt::format("the size is in place, but the Node has not been Ready since {}; see `kubectl "
                                    "describe node {}`",
                                    formatTime(*since), seen.node->name)};
}

api::Condition notRunning(const api::Node* node, const std::string& containerName) {
  if (node != nullptr && node->state.isStopped) {
    return {api::Reason::Stopped, "its power is cut until `nodefit start`"};
  }
  return {api::Reason::ContainerNotRunning,
          fmt::format("the container {} is stopped or paused; start it, or remove it and its Node", containerName)};
}

bool kubeletHasDrifted(const api::Size& applied, const Observation& seen) {
  const api::KubeletState& kubelet = seen.kubelet;
  const api::KubeletSettings wanted = kubeletSettingsFor(applied, kubelet);
  const bool startedWithoutUs =
      kubelet.restart == api::Restart::Alone && !wanted.forKubelet().empty() && kubelet.started.forKubelet().empty();
  return wanted != kubelet.settings || !kubelet.drifted.empty() || startedWithoutUs || !checkEnforcement(seen);
}

RestoreFault faultAfterRestore(const Observation& seen) {
  const api::KubeletState& kubelet = seen.kubelet;
  if (!kubelet.obstacle.empty()) return {};
  if (!kubelet.healthy) return {.message = kubeletIsDown(kubelet), .mayPass = true};
  if (keepsDiskUntilNextStart({}, seen)) return {kKeepsDiskOnMinikube};
  if (!hasReportedSinceStart(seen)) return {.message = std::string(kHasNotReported), .mayPass = true};
  if (kubelet.started.forKubelet().empty()) return {};
  return {"its kubelet keeps its size until the node restarts; stop and start the node with the tool that made it"};
}

}  // namespace nodefit::plan
