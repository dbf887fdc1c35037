#include "k0s.h"

#include <algorithm>

#include "installation.h"
#include "nodefit/plan/node/kubelet_start.h"
#include "paths.h"
#include "processes.h"
#include "wrapping.h"

namespace nodefit::agent {
namespace {

constexpr const char* kK0sKubelet = "/var/lib/k0s/bin/kubelet";

}  // namespace

RuntimePaths K0s::runtime() const {
  return {.runc = "/var/lib/k0s/bin/runc",
          .containerdConfig = "/run/k0s/containerd-cri.toml",
          .bundles = "/run/k0s/containerd/io.containerd.runtime.v2.task/k8s.io"};
}

Result<std::string> K0s::obstacle() {
  const Root& files = node_.files;
  const bool hookIsTaken = files.exists(kHook) && !files.read(kHook).contains("nodefit");
  if (!files.isExecutable(kProgram) || !files.exists(kK0sKubelet) || hookIsTaken) {
    return "its files are not where k0s's own image has them";
  }
  return files.isWritable("/etc") ? "" : "its root is read-only";
}

std::vector<OwnFile> K0s::hooksFor(const api::KubeletSettings& settings) {
  return {agentAt(node_.files, kHook, plan::actsAtStart(settings))};
}

Result<> K0s::prepareNextStart(const api::KubeletSettings& settings) {
  return plan::actsAtStart(settings) ? wrap(node_, kK0sKubelet) : unwrap(node_, kK0sKubelet);
}

std::optional<Pid> K0s::kubeletPid() { return processIn(node_, "/run/k0s/kubelet.pid"); }

Result<> K0s::boot(const Words& arguments) {
  const bool startsNode = std::ranges::count(arguments, "worker") + std::ranges::count(arguments, "controller") > 0;
  if (!startsNode) return {};
  if (settingsIn(node_.files, path::kSettings).empty()) return removeAfterRestore(node_, *this);
  return node_.kernel.detach({path::kAgent, "await-k0s"});
}

Result<> K0s::wrapOnceUnpacked() {
  // k0s makes this directory straight after it has unpacked the kubelet, and starts that a good while later.
  const auto isUnpacked = [this] { return node_.files.isDirectory("/run/k0s/kubelet") || kubeletRuns(); };
  if (!waitUntil(node_.kernel, std::chrono::hours(24), isUnpacked) || isWrapped(node_.files, kK0sKubelet)) return {};
  TRY(wrap(node_, kK0sKubelet));
  if (startedWith().empty()) endKubelet();
  return {};
}

}  // namespace nodefit::agent
