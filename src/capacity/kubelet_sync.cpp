#include "nodefit/capacity/kubelet_sync.h"

#include <thread>

#include "node_scripts.h"
#include "nodefit/document/yaml.h"

namespace nodefit::capacity {
namespace {

/// The first release whose kubelet reads --config-dir with no feature gate.
constexpr int kFirstSyncableMinor = 30;
/// These paths, and the exit statuses, are shared with the scripts.
constexpr const char* kDropInPath = "/etc/systemd/system/kubelet.service.d/zz-nodefit.conf";
constexpr const char* kSettingsPath = "/etc/nodefit/kubelet-settings";
constexpr const char* kTaskLimitPath = "/etc/systemd/system.conf.d/00-nodefit.conf";
constexpr int kKubeletBroke = 3;
constexpr int kKubeletTooSlow = 4;
constexpr int kCannotWrite = 5;
constexpr int kKilled = 137;
constexpr Duration kLookTimeout = std::chrono::seconds(20);
/// The script may wait for an earlier run, for the kubelet, and then for the kubelet again.
constexpr Duration kChangeTimeout = std::chrono::minutes(5);
/// In a starved node the script itself crawls, and cannot keep its own deadline of a minute.
constexpr Duration kChangeTimeoutOnTrial = std::chrono::seconds(90);
constexpr Duration kLongestNodeStart = std::chrono::minutes(2);

Result<runtime::ExecResult> runScript(const runtime::Located& node, std::vector<std::string> words, Duration timeout) {
  words.insert(words.begin(), {"sh", "-c", scriptToRun(node.container->launcher), "nodefit"});
  Result<runtime::ExecResult> result = node.engine->api().exec(node.container->id, words, timeout);
  if (result && result->exitCode == kKilled) {
    // So it is when the container stops, too.
    const bool stillRuns = TRY(node.engine->api().inspect(node.container->id)).pid == node.container->pid;
    return fail(stillRuns ? ErrorKind::Stuck : ErrorKind::Unavailable, "a command in the node was killed");
  }
  return result;
}

/// Nothing can run in a stopped container, and the archive API cannot remove a file. But an empty drop-in does nothing,
/// and a boot hook that finds empty settings removes itself.
Result<api::KubeletState> disarmStoppedNode(const runtime::Located& node) {
  const runtime::EngineApi& engine = node.engine->api();
  if (TRY(readKubeletSettings(node)).liftsTaskLimit) TRY(engine.writeFile(node.container->id, kTaskLimitPath, ""));
  if (node.container->launcher == runtime::Launcher::Systemd) {
    TRY(engine.writeFile(node.container->id, kDropInPath, ""));
  }
  TRY(engine.writeFile(node.container->id, kSettingsPath, ""));
  if (!TRY(readKubeletSettings(node)).empty()) {
    return fail(ErrorKind::Unavailable, "the engine accepted a write to {}, but did not carry it out", kSettingsPath);
  }
  return api::KubeletState{};
}

void readProbeEntry(api::KubeletState& state, std::string_view key, std::string_view value) {
  if (key == "obstacle") state.obstacle = value;
  if (key == "read_only" && state.readOnly.empty()) state.readOnly = value;
  if (key == "interrupted") state.interrupted = true;
  if (key == "outdated") state.outdated = true;
  if (key == "healthy") state.healthy = true;
  if (key == "restarted_ago") state.restartedAgo = std::chrono::seconds(toInteger(value).value_or(0));
  if (key == "settings") state.settings = api::KubeletSettings::parse(value);
  if (key == "started") state.started = api::KubeletSettings::parse(value);
  if (key == "restarts" && value == "node") state.restart = api::Restart::WithNode;
  if (key == "restarts" && value == "never") state.restart = api::Restart::Never;
  if (key == "lapsed") state.lapsed = true;
  if (key == "complaint") state.complaint = value.substr(0, 300);
  if (key == "pod_view_obstacle") state.podViewObstacle = value;
  if (key == "disk") state.disk = runtime::bytesOrUnlimited(toInteger(value).value_or(0));
  if (key == "pod_memory") state.podMemoryLimit = runtime::bytesOrUnlimited(toInteger(value).value_or(0));
  if (key == "pod_cpu") state.podCpuWeight = toInteger(value);
}

/// Restarts the container, and waits until its kubelet is healthy with these settings. Absent if it never is.
/// Leaves `node` at the container's new run.
Result<std::optional<api::KubeletState>> restartNode(runtime::Located& node, const api::KubeletSettings& settings) {
  const runtime::EngineApi& engine = node.engine->api();
  const std::string previousStart = node.container->startedAt;
  TRY(engine.restart(node.container->id));
  for (const Time deadline = Clock::now() + kLongestNodeStart; Clock::now() < deadline;) {
    std::this_thread::sleep_for(Duration(300));
    node.container = std::make_shared<const runtime::Container>(TRY(engine.inspect(node.container->id)));
    if (!node.container->running && !node.container->restarting) break;
    if (node.container->startedAt == previousStart) {
      return fail(ErrorKind::Unavailable, "the engine accepted a restart of the node, but did not carry it out");
    }
    const Result<api::KubeletState> state = probeKubelet(node, 0);
    if (state && state->healthy && state->started.forKubelet() == settings.forKubelet()) return *state;
  }
  return std::nullopt;
}

/// A node that does not come up can run no command, so its previous settings go back through the engine.
api::Checked<api::KubeletState> restartNodeOrGoBack(runtime::Located node, const api::KubeletState& before) {
  using api::Reason;
  const auto after = TRY(api::withReason(Reason::RuntimeUnavailable, restartNode(node, before.settings)));
  // With our files gone, a kubelet that does not recover must not block a deletion.
  if (after || before.settings.empty()) return after.value_or(api::KubeletState{});
  const runtime::EngineApi& engine = node.engine->api();
  TRY(api::withReason(Reason::RuntimeUnavailable,
                      engine.writeFile(node.container->id, kSettingsPath, before.started.text())));
  TRY(api::withReason(Reason::RuntimeUnavailable, restartNode(node, before.started)));
  return api::refuse(Reason::KubeletSyncFailed,
                     "the node did not come up with this size; see `docker logs {}`, and raise the size or mend the "
                     "kubelet's configuration",
                     node.container->name);
}

}  // namespace

Result<api::KubeletState> parseProbe(std::string_view output) {
  const std::vector<std::string_view> fields = split(output, '\0');
  api::KubeletState state;
  std::vector<std::string> commandLine;
  std::vector<Value> files;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    const auto [key, value] = std::pair(fields[i], fields[i + 1]);
    readProbeEntry(state, key, value);
    if (key == "word") commandLine.emplace_back(value);
    // A file that cannot be read here is left for the kubelet to judge.
    const auto documents =
        key == "config" ? parseYaml(std::string(value), key, RepeatedKeys::LastWins) : std::vector<YamlDocument>();
    if (documents && !documents->empty()) files.push_back(documents->front().root);
    if (key != "end") continue;
    state.config = api::decodeKubeletConfig(files, commandLine);
    return state;
  }
  return fail(ErrorKind::Unavailable, "the look at the kubelet was cut short");
}

Result<api::KubeletState> probeKubelet(const runtime::Located& node, int kubeletMinor) {
  if (node.container->launcher == runtime::Launcher::Unknown) {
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
  const runtime::ExecResult probe =
      TRY(runScript(node, {"probe", scriptToInstall(node.container->launcher)}, kLookTimeout));
  if (probe.programMissing()) return api::KubeletState{.obstacle = "the node has no shell"};
  if (probe.exitCode != 0) {
    return fail(ErrorKind::Unavailable, "cannot look at the kubelet yet: {}", trim(probe.err).substr(0, 300));
  }
  return parseProbe(probe.out);
}

Result<bool> pingKubelet(const runtime::Located& node) {
  return TRY(runScript(node, {"ping"}, kLookTimeout)).exitCode == 0;
}

Result<api::KubeletSettings> readKubeletSettings(const runtime::Located& node) {
  return api::KubeletSettings::parse(TRY(node.engine->api().readFile(node.container->id, kSettingsPath)));
}

api::Checked<api::KubeletState> changeKubelet(const runtime::Located& node, const api::KubeletChange& change) {
  using api::Reason;
  if (!node.container->running) return api::withReason(Reason::RuntimeUnavailable, disarmStoppedNode(node));
  const std::vector<std::string> words{"change", scriptToInstall(node.container->launcher), change.settings.text(),
                                       change.restart ? "restart" : "live"};
  const Result<runtime::ExecResult> ran =
      runScript(node, words, change.onTrial ? kChangeTimeoutOnTrial : kChangeTimeout);
  if (change.onTrial && failedWith(ran, ErrorKind::Stuck)) return api::refuse(Reason::NodeStarved, "the kubelet");
  const runtime::ExecResult result = TRY(api::withReason(Reason::RuntimeUnavailable, ran));
  const std::string_view said = trim(result.out).substr(0, 600);
  const bool wasKilled = said.contains("status=9/KILL");
  if (result.exitCode == kKubeletTooSlow || (result.exitCode == kKubeletBroke && wasKilled)) {
    return api::refuse(Reason::NodeStarved, "the kubelet");
  }
  switch (result.exitCode) {
    case 0: {
      api::KubeletState state = TRY(api::withReason(Reason::RuntimeUnavailable, parseProbe(result.out)));
      if (change.restart && state.restart == api::Restart::WithNode) return restartNodeOrGoBack(node, state);
      return state;
    }
    case kKubeletBroke:
      return api::refuse(Reason::KubeletSyncFailed,
                         "the kubelet did not become healthy with this size; mend its configuration, or set "
                         "kubelet.sync: Never. It said: {}",
                         said);
    case kCannotWrite:
      return api::refuse(Reason::KubeletSyncFailed, "the kubelet's files cannot be changed in the node: {}", said);
    default:
      return api::refuse(Reason::RuntimeUnavailable, "cannot sync the kubelet: {}", trim(result.err).substr(0, 300));
  }
}

}  // namespace nodefit::capacity
