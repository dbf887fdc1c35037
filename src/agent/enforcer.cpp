#include "enforcer.h"

#include <algorithm>

#include "disk.h"
#include "kubelet_view.h"
#include "link.h"
#include "nodefit/agent/agent.h"
#include "paths.h"
#include "pids.h"
#include "pod_view.h"
#include "processes.h"
#include "runc.h"

namespace nodefit::agent {
namespace {

constexpr const char* kDaemonName = "daemon";

template <class... Kinds>
Enforcers makeEach(const System& node, Launcher& launcher) {
  Enforcers enforcers;
  (enforcers.push_back(std::make_unique<Kinds>(node, launcher)), ...);
  return enforcers;
}

std::optional<Pid> daemonPid(const System& node) {
  const std::optional<Pid> process = processIn(node, path::kDaemon);
  const bool isStillOurs = process && std::ranges::count(commandOf(node.files, *process), "follow") > 0;
  return isStillOurs ? process : std::nullopt;
}

bool needsDaemon(const Enforcers& enforcers, const api::KubeletSettings& settings) {
  return std::ranges::any_of(enforcers, [&settings](const auto& one) { return one->needsRefreshing(settings); });
}

Result<> startDaemon(const System& node, Launcher& launcher) {
  if (daemonPid(node)) return {};
  TRY(launcher.startDaemon({path::kAgent, "follow", std::string(api::nameOf(launcher.kind()))}));
  waitUntil(node.kernel, std::chrono::seconds(2), [&node] { return daemonPid(node).has_value(); });
  return {};
}

}  // namespace

Enforcers enforcersOf(const System& node, Launcher& launcher) {
  return makeEach<KubeletView, Pids, PodView, RuncShim, Link, Disk>(node, launcher);
}

StringMap enforceAll(const System& node, Launcher& launcher, const Wanted& wanted) {
  StringMap errors;
  const auto note = [&errors](std::string_view name, const Result<>& done) {
    if (!done) errors.emplace(name, done.error().message);
  };
  const Enforcers enforcers = enforcersOf(node, launcher);
  for (const auto& one : enforcers) note(one->name(), one->isWanted(wanted) ? one->apply(wanted) : one->remove(wanted));
  note(kDaemonName, needsDaemon(enforcers, wanted.settings) ? startDaemon(node, launcher) : stopDaemon(node));
  return errors;
}

void readBackAll(const System& node, Launcher& launcher, api::KubeletState& state) {
  const Enforcers enforcers = enforcersOf(node, launcher);
  for (const auto& one : enforcers) {
    if (!one->readBack({state.settings, state.started}, state)) state.drifted.emplace(one->name(), "");
  }
  if (needsDaemon(enforcers, state.settings) && !daemonPid(node)) state.drifted.emplace(kDaemonName, "");
}

Result<> stopDaemon(const System& node) {
  if (const std::optional<Pid> daemon = daemonPid(node)) node.kernel.signal(*daemon, Signal::Terminate);
  return node.files.remove(path::kDaemon);
}

Result<> refreshOnce(const System& node, api::Launcher kind) {
  const auto lock = TRY(node.kernel.lockNode(std::chrono::minutes(5)));
  const std::unique_ptr<Launcher> launcher = makeLauncher(node, kind);
  if (!launcher) return {};
  const Wanted wanted{settingsIn(node.files, path::kSettings)};
  Result<> outcome;
  for (const auto& one : enforcersOf(node, *launcher)) {
    const Result<> refreshed = one->needsRefreshing(wanted.settings) ? one->refresh(wanted) : Result<>();
    if (!refreshed) outcome = refreshed;
  }
  return outcome;
}

}  // namespace nodefit::agent
