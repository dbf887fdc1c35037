#include "in_effect.h"

#include <algorithm>

#include "disk_hooks.h"
#include "images.h"
#include "link.h"
#include "nodefit/agent/agent.h"
#include "paths.h"
#include "pids.h"
#include "pod_view.h"
#include "pods_cgroup.h"
#include "processes.h"
#include "runc.h"
#include "wrapping.h"

namespace nodefit::agent {
namespace {

std::optional<Pid> followerPid(const System& node) {
  const std::optional<Pid> process = processIn(node, path::kFollower);
  const bool isStillOurs = process && std::ranges::count(commandOf(node.files, *process), "follow") > 0;
  return isStillOurs ? process : std::nullopt;
}

bool wantsFollower(const Launcher& launcher, const api::KubeletSettings& settings) {
  return settings.podView || settings.pids || settings.disk || launcher.needsFollower(settings);
}

Result<> updateFollower(const System& node, Launcher& launcher, const api::KubeletSettings& settings) {
  if (!wantsFollower(launcher, settings)) return stopFollower(node);
  if (followerPid(node)) return {};
  TRY(launcher.startFollower({path::kAgent, "follow", std::string(api::nameOf(launcher.kind()))}));
  waitUntil(node.kernel, std::chrono::seconds(2), [&node] { return followerPid(node).has_value(); });
  return {};
}

}  // namespace

Result<> stopFollower(const System& node) {
  if (const std::optional<Pid> follower = followerPid(node)) node.kernel.signal(*follower, Signal::Terminate);
  return node.files.remove(path::kFollower);
}

Result<> resizeLive(const System& node, Launcher& launcher, const api::KubeletSettings& settings) {
  TRY(launcher.showSizeLive(settings));
  if (settings.pids) TRY(followPids(node.files, *settings.pids));
  return sizePodsCgroup(node, settings);
}

Result<> serveContainers(const System& node, Launcher& launcher, const api::KubeletSettings& settings,
                         const api::KubeletSettings& started) {
  const RuntimePaths runtime = launcher.runtime();
  const bool wrapsRunc = needsRunc(node.files, runtime, settings, started);
  if (!wrapsRunc) TRY(unwrap(node, runtime.runc));
  TRY(updatePodView(node.files, settings));
  if (wrapsRunc) TRY(wrap(node, runtime.runc));
  TRY(updateFollower(node, launcher, settings));
  return shapeLink(node, settings.bandwidth);
}

bool isInEffect(const System& node, Launcher& launcher, const api::KubeletState& found) {
  const api::KubeletSettings& settings = found.settings;
  const RuntimePaths runtime = launcher.runtime();
  if (found.bandwidth != settings.bandwidth) return false;
  if (wantsFollower(launcher, settings) && !followerPid(node)) return false;
  if (settings.disk && !hasDiskHooks(node.files)) return false;
  if (needsRunc(node.files, runtime, settings, found.started) && !isWrapped(node.files, runtime.runc)) return false;
  return !settings.memory || launcher.showsMemory(*settings.memory);
}

Result<> followOnce(const System& node, api::Launcher launcher) {
  const auto turn = TRY(node.kernel.takeTurn(std::chrono::minutes(5)));
  const api::KubeletSettings settings = settingsIn(node.files, path::kSettings);
  if (settings.pids) TRY(followPids(node.files, *settings.pids));
  if (settings.podView) TRY(updatePodView(node.files, settings));
  if (settings.disk && !(settings.pids && isShortOfPids(node.files))) TRY(pinNewImages(node));
  const std::unique_ptr<Launcher> ofNode = makeLauncher(node, launcher);
  return ofNode && ofNode->needsFollower(settings) ? resizeLive(node, *ofNode, settings) : Result<>();
}

}  // namespace nodefit::agent
