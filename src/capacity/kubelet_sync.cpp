#include "nodefit/capacity/kubelet_sync.h"

#include "nodefit/document/yaml.h"
#include "nodefit/runtime/agent_client.h"

namespace nodefit::capacity {
namespace {

/// The first release whose kubelet reads --config-dir with no feature gate.
constexpr int kFirstSyncableMinor = 30;
/// The agent may wait for an earlier change, for the kubelet, and then for the kubelet again.
constexpr Duration kChangeTimeout = std::chrono::minutes(5);
/// In a starved node the agent itself crawls, and cannot keep its own deadline of a minute.
constexpr Duration kChangeTimeoutOnTrial = std::chrono::seconds(90);

/// Nothing can run in a stopped container, and the archive API cannot remove a file. But an empty drop-in does nothing,
/// and a boot hook that finds empty settings removes itself.
Result<api::KubeletState> disarmStoppedNode(const runtime::Located& node) {
  const auto blank = [&node](const char* path) { return node.engine->api().writeFile(node.container->id, path, ""); };
  if (TRY(readKubeletSettings(node)).liftsTaskLimit) TRY(blank(api::kTaskLimitPath));
  if (node.container->launcher == api::Launcher::Systemd) {
    TRY(blank(api::kDropInPath));
    TRY(blank(api::kInstalledAgentPath));
  }
  TRY(blank(api::kSettingsPath));
  if (!TRY(readKubeletSettings(node)).empty()) {
    return fail(ErrorKind::Unavailable, "the engine accepted a write to {}, but did not carry it out",
                api::kSettingsPath);
  }
  return api::KubeletState{};
}

/// A file that cannot be read here is left for its own program to judge.
std::vector<Value> readableAmong(const std::vector<std::string>& texts) {
  std::vector<Value> files;
  for (const std::string& text : texts) {
    const auto documents = parseYaml(text, "config", RepeatedKeys::LastWins);
    if (documents && !documents->empty()) files.push_back(documents->front().root);
  }
  return files;
}

}  // namespace

api::KubeletState stateOf(const api::KubeletReport& report) {
  const std::vector<std::string> configured = api::kubeletFlagsOfK3s(readableAmong(report.k3sFiles));
  std::vector<std::string> flags = configured;
  flags.insert(flags.end(), report.commandLine.begin(), report.commandLine.end());
  api::KubeletState state = report.state;
  state.config = api::decodeKubeletConfig(readableAmong(report.configFiles), flags);
  state.config.configuredFlags = configured;
  return state;
}

Result<api::KubeletState> probeKubelet(const runtime::Located& node, int kubeletMinor) {
  if (node.container->launcher == api::Launcher::Unknown) {
    return api::KubeletState{.obstacle = "its kubelet is started by none of systemd, k3s and k0s"};
  }
  if (kubeletMinor != 0 && kubeletMinor < kFirstSyncableMinor) {
    return api::KubeletState{
        .obstacle = fmt::format("its kubelet is 1.{}, older than 1.{}", kubeletMinor, kFirstSyncableMinor)};
  }
  if (!node.container->running) {
    const api::KubeletSettings settings = TRY(readKubeletSettings(node));
    return api::KubeletState{.settings = settings, .started = settings};
  }
  const auto report = runtime::askAgent(*node.engine, *node.container, api::ProbeKubelet{node.container->launcher});
  if (failedWith(report, ErrorKind::NotFound)) return api::KubeletState{.obstacle = report.error().message};
  return stateOf(TRY(within("cannot look at the kubelet yet", report)));
}

Result<api::KubeletHealth> pingKubelet(const runtime::Located& node) {
  return runtime::askAgent(*node.engine, *node.container, api::PingKubelet{node.container->launcher});
}

Result<api::KubeletSettings> readKubeletSettings(const runtime::Located& node) {
  return api::KubeletSettings::parse(TRY(node.engine->api().readFile(node.container->id, api::kSettingsPath)));
}

api::Checked<api::KubeletState> changeKubelet(const runtime::Located& node, const api::KubeletChange& change) {
  using api::Reason;
  if (!node.container->running) return api::withReason(Reason::RuntimeUnavailable, disarmStoppedNode(node));
  const bool restartsForDisk = change.restartsNode && node.container->launcher == api::Launcher::Systemd;
  const api::ChangeKubelet request{node.container->launcher, change.settings, change.restart && !restartsForDisk};
  const Duration timeout = change.onTrial ? kChangeTimeoutOnTrial : kChangeTimeout;
  const Result<api::ChangeReport> answer = runtime::askAgent(*node.engine, *node.container, request, timeout);
  if (change.onTrial && failedWith(answer, ErrorKind::Stuck)) {
    return api::refuse(Reason::NodeUnresponsive, "the kubelet");
  }
  const api::ChangeReport report = TRY(api::withReason(Reason::RuntimeUnavailable, answer));
  const std::string cause = report.cause.substr(0, 600);
  switch (report.outcome) {
    case api::ChangeReport::Outcome::Changed: break;
    case api::ChangeReport::Outcome::KubeletStarved: return api::refuse(Reason::NodeUnresponsive, "the kubelet");
    case api::ChangeReport::Outcome::KubeletBroke:
      return api::refuse(Reason::KubeletSyncFailed,
                         "the kubelet did not become healthy with this size; fix its configuration, or set "
                         "kubelet.sync: Never. It said: {}",
                         cause);
    case api::ChangeReport::Outcome::CannotWrite:
      return api::refuse(Reason::KubeletSyncFailed, "the kubelet's files cannot be changed in the node: {}", cause);
  }
  return stateOf(report.kubelet);
}

}  // namespace nodefit::capacity
