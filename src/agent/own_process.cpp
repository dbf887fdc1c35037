#include "own_process.h"

#include <algorithm>

#include "enforcer.h"
#include "kubelet_config.h"
#include "machine.h"
#include "nodefit/plan/node/meminfo.h"
#include "paths.h"
#include "pids.h"
#include "pods_cgroup.h"
#include "processes.h"

namespace nodefit::agent {
namespace {

using std::chrono::seconds;

constexpr const char* kCommand = "/run/nodefit/command";  ///< The user's own, with a word on each line.
constexpr const char* kStarts = "/run/nodefit/starts";    ///< A line for each start since our last restart.
constexpr const char* kStartError = "/run/nodefit/start-error";
/// A kubelet that finds its plugins' directory empty takes the node for new, and zeroes its extended resources.
constexpr const char* kPluginsMarker = "/var/lib/kubelet/device-plugins/nodefit";

bool isStartedByUs(const Words& command) { return std::ranges::count(command, kOwnDirectoryFlag) > 0; }

bool startsContainer(const System& node, const std::string& bundles) {
  const auto isRunc = [&node](Pid process) { return shortNameOf(node.files, process).starts_with("runc"); };
  const auto isBeingMade = [&node](const std::string& bundle) {
    const bool isRecent = node.files.modified(bundle) > node.kernel.now() - seconds(10);
    return isRecent && !node.files.exists(bundle + "/init.pid");
  };
  return std::ranges::any_of(allProcesses(node.files), isRunc) ||
         std::ranges::any_of(node.files.list(bundles), isBeingMade);
}

}  // namespace

Words OwnProcess::runningCommand() {
  const std::optional<Pid> kubelet = kubeletPid();
  return kubelet ? commandOf(node_.files, *kubelet) : Words();
}

Words OwnProcess::ownCommand() {
  Words running = runningCommand();
  const std::string recorded = node_.files.readWord(kCommand);
  const bool isTheUsersOwn = !running.empty() && !isStartedByUs(running);
  if (isTheUsersOwn || recorded.empty()) return running;
  const std::vector<std::string_view> words = split(recorded, '\n');
  return {words.begin(), words.end()};
}

api::KubeletSettings OwnProcess::startedWith() {
  const Words running = runningCommand();
  if (isStartedByUs(running)) return settingsIn(node_.files, path::kStarted);
  // Until the agent has become the kubelet, that has yet to start.
  const bool isPastAgent = !running.empty() && running.front().starts_with('/') && running.front() != path::kAgent;
  return isPastAgent ? api::KubeletSettings{} : settingsIn(node_.files, path::kSettings);
}

bool OwnProcess::showsMemory(api::Bytes memory) {
  const std::string asItReads = fmt::format("/proc/{}/root/proc/meminfo", kubeletPid().value_or(0));
  return plan::memoryTotalOf(node_.files.read(asItReads)) == memory;
}

Result<> OwnProcess::showSizeLive(const api::KubeletSettings& settings) {
  return updateShownMemory(node_.files, settings);
}

Result<Words> OwnProcess::showSize(const Words& ownCommand) {
  const api::KubeletSettings settings = settingsIn(node_.files, path::kSettings);
  TRY(node_.files.write(kStarts, node_.files.read(kStarts) + "\n"));
  TRY(node_.files.write(kCommand, join(ownCommand, "\n") + "\n"));
  TRY(forgetPodsCgroup(node_.files));
  TRY(showHost(node_));
  // The probe tells of what fails here, and the kubelet's size does not rest on it.
  enforceAll(node_, *this, {settings, settings, Wanted::Moment::KubeletIsStarting});
  // A mount over a file of /proc would stop every user namespace in the node from mounting its own.
  TRY(node_.kernel.keepMountsToSelf());
  if (settings.memory) TRY(showMemory(node_, settings));
  if (settings.allocatableCpu) TRY(showCpus(node_));
  TRY(showPids(node_, settings.pids));
  Words flags = TRY(writeOwnDirectory(node_.files, settings, ownCommand));
  TRY(node_.files.write(path::kStarted, settings.text()));
  return flags;
}

Program OwnProcess::prepareKubelet(const Program& kubelet) {
  node_.kernel.fallBackTo(kubelet);
  if (settingsIn(node_.files, path::kSettings).empty()) return kubelet;
  const Result<Words> flags = showSize(kubelet.arguments);
  if (!flags) {
    std::ignore = node_.files.write(kStartError, flags.error().message);
    return kubelet;
  }
  Program sized = kubelet;
  std::ranges::copy(*flags, std::back_inserter(sized.arguments));
  return sized;
}

/// containerd fails a container whose start is cut off with the kubelet's call. A stopped kubelet makes no new calls,
/// and its open ones run to their end.
void OwnProcess::endKubelet() {
  constexpr Duration kQuiet(200);
  const std::optional<Pid> kubelet = kubeletPid();
  if (!kubelet) return;
  node_.kernel.signal(*kubelet, Signal::Stop);
  WallTime lastBusy = node_.kernel.now();
  waitUntil(node_.kernel, seconds(10), [&] {
    if (startsContainer(node_, runtime().bundles)) lastBusy = node_.kernel.now();
    return node_.kernel.now() - lastBusy >= kQuiet;
  });
  node_.kernel.signal(*kubelet, Signal::Kill);
  waitUntil(node_.kernel, seconds(10), [&] { return !node_.kernel.signal(*kubelet, Signal::None); });
}

/// The Node reads Ready for long after its kubelet has begun to crash, and /healthz answers before the settings have
/// been checked. So one process must open the device-plugin socket, which comes after that, and then stay up.
Outcome OwnProcess::awaitSteadyKubelet() {
  constexpr int kMostDeaths = 3;
  constexpr int kSteadyProbes = 4;
  int deaths = 0;
  int steadyProbes = 0;
  std::optional<Pid> kubelet;
  const auto broken = [this] { return wasKilled() ? Outcome::KubeletStarved : Outcome::KubeletBroke; };
  for (const WallTime deadline = node_.kernel.now() + seconds(60); node_.kernel.now() < deadline;) {
    if (kubelet && !node_.kernel.signal(*kubelet, Signal::None)) {
      // One that dies at once may never be seen alive, so its starts count too.
      if (++deaths == kMostDeaths || node_.files.read(kStarts).size() >= kMostDeaths) return broken();
      steadyProbes = 0;
      kubelet.reset();
      std::ignore = node_.files.write(path::kRestarted, "");
    }
    if (!kubelet && node_.files.read(kStarts).size() > kMostDeaths) return broken();
    if (!kubelet) kubelet = kubeletPid();
    const bool hasNewSocket = node_.files.modified(path::kKubeletSocket) > node_.files.modified(path::kRestarted);
    const bool isUp = kubelet && hasNewSocket && (hadHealthz_ == false || node_.kernel.answersHealthz());
    if (isUp && ++steadyProbes == kSteadyProbes) return Outcome::Changed;
    node_.kernel.sleep(Duration(100));
  }
  return deaths == 0 ? Outcome::KubeletStarved : broken();
}

RestartResult OwnProcess::restartKubelet() {
  const WallTime began = node_.kernel.now();
  // A second restart undoes the first, and is judged as that was.
  if (!hadHealthz_) hadHealthz_ = node_.kernel.answersHealthz();
  std::ignore = node_.files.makeDirectory(kPluginsMarker);
  for (const char* file : {kStarts, kStartError}) std::ignore = node_.files.remove(file);
  std::ignore = node_.files.write(path::kRestarted, "");
  endKubelet();
  if (const Result<> started = startKubelet(); !started) {
    const bool hasNoProcess = started.error().kind == ErrorKind::Stuck;
    return {hasNoProcess ? Outcome::KubeletStarved : Outcome::KubeletBroke, started.error().message};
  }
  const Outcome outcome = awaitSteadyKubelet();
  if (node_.files.exists(kStartError)) return {Outcome::KubeletBroke, node_.files.read(kStartError)};
  return {outcome, outcome == Outcome::KubeletBroke ? lastError(began) : ""};
}

Result<> OwnProcess::leaveNothing() { return node_.files.remove(kPluginsMarker); }

}  // namespace nodefit::agent
