#include "probe.h"

#include "enforcer.h"
#include "installation.h"
#include "kubelet_config.h"
#include "migration.h"
#include "paths.h"
#include "processes.h"

namespace nodefit::agent {
namespace {

bool isHealthy(const System& node, Launcher& launcher) {
  constexpr int kHealthPort = 10'248;
  // A starting kubelet opens its ports first, then sizes its pods' cgroup, and then opens this socket.
  if (!node.files.read("/proc/net/unix").contains("device-plugins/kubelet.sock\n")) return false;
  // One whose health port is turned off or moved need only run.
  return node.kernel.answersHealthz() || (launcher.kubeletRuns() && !listensOn(node.files, kHealthPort));
}

/// A kubelet that somebody has just restarted is not broken, so it is given time to open its ports.
bool becomesHealthy(const System& node, Launcher& launcher) {
  constexpr std::chrono::seconds kUsualStart(3);
  bool healthy = false;
  waitUntil(node.kernel, kUsualStart, [&] {
    healthy = isHealthy(node, launcher);
    const bool mayBeStarting = !healthy && launcher.howItRestarts() == api::Restart::Alone && launcher.kubeletRuns();
    return !mayBeStarting;
  });
  return healthy;
}

/// A new kubelet fetches a new token for each pod that the API server has told it of.
std::optional<bool> hasReadPods(const Root& files, const std::string& kubeletDirectory) {
  const std::optional<WallTime> start = files.modified(path::kKubeletSocket);
  std::optional<bool> hasNewToken;
  for (const std::string& pod : files.list(kubeletDirectory + "/pods")) {
    for (const std::string& volume : files.list(pod + "/volumes/kubernetes.io~projected")) {
      if (!files.exists(volume + "/token")) continue;
      hasNewToken = hasNewToken == true || files.modified(volume + "/..data") > start;
    }
  }
  return hasNewToken;
}

/// A kubelet reads its pods within a second or two of its start. To wait for that here is cheaper than to be asked
/// again.
std::optional<bool> awaitReadPods(const System& node, const std::string& kubeletDirectory) {
  constexpr Duration kUsualDelay = std::chrono::seconds(2);
  const WallTime start = node.files.modified(path::kKubeletSocket).value_or(WallTime());
  std::optional<bool> hasRead;
  waitUntil(node.kernel, kUsualDelay, [&] {
    hasRead = hasReadPods(node.files, kubeletDirectory);
    return hasRead != false || node.kernel.now() >= start + kUsualDelay;
  });
  return hasRead;
}

std::string firstReadOnlyDirectory(const Root& files, Launcher& launcher) {
  Words directories{"/etc", path::kHome, "/etc/systemd/system"};
  for (const OwnFile& hook : launcher.hooksFor({})) directories.emplace_back(directoryOf(hook.path));
  for (const std::string& directory : directories) {
    if (files.isDirectory(directory) && !files.isWritable(directory)) return directory;
  }
  return "";
}

}  // namespace

api::KubeletHealth pingKubelet(const System& node, Launcher& launcher) {
  const std::optional<bool> hasRead = awaitReadPods(node, kubeletDirectory(launcher.ownCommand()));
  return {.healthy = isHealthy(node, launcher), .hasReadPods = hasRead};
}

api::KubeletSettings startedSettings(const Root& files, Launcher& launcher) {
  const bool isKnown = launcher.kubeletRuns() && !isOfFirstRelease(files);
  return isKnown ? launcher.startedWith() : settingsIn(files, path::kSettings);
}

api::KubeletReport probeKubelet(const System& node, Launcher& launcher) {
  const Root& files = node.files;
  api::KubeletReport report{.commandLine = launcher.ownCommand(), .record = files.read(api::kRecordPath)};
  api::KubeletState& state = report.state;
  state.healthy = becomesHealthy(node, launcher);
  state.settings = settingsIn(files, path::kSettings);
  state.started = startedSettings(files, launcher);
  state.readOnly = firstReadOnlyDirectory(files, launcher);
  state.restart = launcher.howItRestarts();
  state.interrupted = files.exists(path::kUnfinished) || isOfFirstRelease(files);
  state.outdated = isOutdated(files, launcher, state.settings);
  readBackAll(node, launcher, state);
  // A kubelet that starts puts the rest in place.
  if (!launcher.kubeletRuns()) {
    std::erase_if(state.drifted, [](const auto& one) { return one.first != api::kDiskEnforcer; });
  }
  if (!state.healthy) state.lastError = launcher.lastError(node.kernel.now() - std::chrono::minutes(1));
  if (const std::optional<WallTime> restarted = files.modified(path::kRestarted)) {
    state.restartedAgo = std::chrono::duration_cast<std::chrono::seconds>(node.kernel.now() - *restarted);
  }

  Words allFlags = state.settings.configuredFlags;
  allFlags.insert(allFlags.end(), report.commandLine.begin(), report.commandLine.end());
  state.disk = files.diskSize(kubeletDirectory(allFlags)).value_or(api::Bytes::unlimited());
  report.configFiles = readKubeletConfig(files, allFlags);
  launcher.addConfiguration(report);
  return report;
}

}  // namespace nodefit::agent
