#include "nodefit/capacity/kubelet_sync.h"

#include "embedded/kKubeletStartScript.h"
#include "embedded/kKubeletSyncScript.h"

namespace nodefit::capacity {
namespace {

/// The first release whose kubelet reads --config-dir with no feature gate.
constexpr int kFirstSyncableMinor = 30;
/// These two, and the exit status, are shared with kubelet-sync.sh.
constexpr const char* kDropInPath = "/etc/systemd/system/kubelet.service.d/zz-nodefit.conf";
constexpr const char* kSettingsPath = "/etc/nodefit/kubelet-settings";
constexpr int kRolledBack = 3;
/// The script may wait for an earlier run, for the kubelet, and then for the kubelet again.
constexpr Duration kSyncTimeout = std::chrono::minutes(5);

Result<runtime::ExecResult> runSyncScript(const runtime::NodeContainer& node, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"bash", "-c", std::string(kKubeletSyncScript), "nodefit"});
  return node.engine->api().exec(node.container->id, arguments, kSyncTimeout);
}

/// Nothing can run in a stopped container, and the archive API cannot remove a file, but an empty drop-in does nothing.
Result<> disarmStoppedNode(const runtime::NodeContainer& node) {
  TRY(node.engine->api().writeFile(node.container->id, kDropInPath, ""));
  return node.engine->api().writeFile(node.container->id, kSettingsPath, "");
}

}  // namespace

Result<api::KubeletState> probeKubelet(const runtime::NodeContainer& node, int kubeletMinor) {
  const runtime::NodeTool tool = node.container->tool;
  if (tool != runtime::NodeTool::Kind && tool != runtime::NodeTool::Minikube) {
    return api::KubeletState{.obstacle = fmt::format("nodefit never restarts the kubelet of {} nodes", nameOf(tool))};
  }
  if (kubeletMinor != 0 && kubeletMinor < kFirstSyncableMinor) {
    return api::KubeletState{
        .obstacle = fmt::format("its kubelet is 1.{}, older than 1.{}", kubeletMinor, kFirstSyncableMinor)};
  }
  if (!node.container->running) {
    std::string settings = TRY(node.engine->api().readFile(node.container->id, kSettingsPath));
    return api::KubeletState{.settings = std::move(settings)};
  }
  const runtime::ExecResult probe = TRY(runSyncScript(node, {"probe"}));
  if (probe.programMissing()) return api::KubeletState{.obstacle = "the node has no bash and systemd"};
  const auto [state, rest] = cut(probe.out, '\n');
  if (probe.exitCode != 0 || state.empty()) {
    return fail(ErrorKind::Unavailable, "cannot look at the kubelet yet: {}", trim(probe.err).substr(0, 300));
  }
  if (state == "unsupported") return api::KubeletState{.obstacle = std::string(trim(rest))};
  return api::KubeletState{.settings = std::string(rest),
                           .outdated = state.starts_with("outdated"),
                           .disk = runtime::bytesOrUnlimited(toInteger(cut(state, ' ').second).value_or(0))};
}

api::Judged<> syncKubelet(const runtime::NodeContainer& node, const std::string& settings, bool nodeIsDeleted) {
  using api::Reason;
  if (!node.container->running) return api::blame(Reason::RuntimeUnavailable, disarmStoppedNode(node));
  const runtime::ExecResult result =
      TRY(api::blame(Reason::RuntimeUnavailable,
                     settings.empty() ? runSyncScript(node, {"remove", nodeIsDeleted ? "leave" : "restart"})
                                      : runSyncScript(node, {"install", settings, std::string(kKubeletStartScript)})));
  if (result.exitCode == 0) return {};
  if (result.exitCode != kRolledBack) {
    return api::refuse(Reason::RuntimeUnavailable, "cannot sync the kubelet: {}", trim(result.err).substr(0, 300));
  }
  return api::refuse(
      Reason::KubeletSyncFailed,
      "the kubelet did not become healthy with this size, and was rolled back; mend its configuration, or "
      "set kubelet.sync: Never. It said: {}",
      trim(result.out).substr(0, 600));
}

RestartSlots::Slot RestartSlots::tryTake(const std::string& controlPlaneOf) {
  const std::scoped_lock lock(mutex_);
  if (free_ == 0 || (!controlPlaneOf.empty() && !busyControlPlanes_.insert(controlPlaneOf).second)) return nullptr;
  --free_;
  return {this, [this, controlPlaneOf](void* /*self*/) {
            const std::scoped_lock release(mutex_);
            ++free_;
            busyControlPlanes_.erase(controlPlaneOf);
          }};
}

}  // namespace nodefit::capacity
