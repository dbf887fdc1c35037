#include "disk.h"
#include "disk_image.h"
#include "k0s.h"
#include "k3s.h"
#include "nodefit/agent/agent.h"
#include "paths.h"
#include "pids.h"
#include "runc.h"
#include "systemd.h"
#include "wrapping.h"

namespace nodefit::agent {
namespace {

/// Runs our part, and gives the program that follows it whatever came of that.
Program before(const System& node, const Program& next, const auto& ourPart) {
  node.kernel.fallBackTo(next);
  std::ignore = ourPart();
  return next;
}

Program startUnderSystemd(const System& node, const Words& command) {
  const Program kubelet{.paths = {command.front()}, .arguments = command};
  node.kernel.fallBackTo(kubelet);
  Systemd systemd(node);
  if (systemd.followUnit()) {
    return {.paths = {"/bin/systemctl", "/usr/bin/systemctl"},
            .arguments = {"systemctl", "restart", "--no-block", "kubelet.service"}};
  }
  return systemd.prepareKubelet(kubelet);
}

[[noreturn]] void follow(const System& node, api::Launcher launcher) {
  std::ignore = node.files.write(path::kDaemon, std::to_string(node.kernel.ownPid()));
  while (true) {
    // A kubelet that has evicted one pod looks again within a second, and would evict the next for a count that is old.
    node.kernel.sleepUntilWritten(kCoveredKubeletDirectory,
                                  isShortOfPids(node.files) ? Duration(100) : std::chrono::seconds(2));
    std::ignore = refreshOnce(node, launcher);
  }
}

void tendDiskUnderLock(const System& node) {
  const auto lock = node.kernel.lockNode(std::chrono::seconds(30));
  if (!lock) return;
  Systemd systemd(node);
  Disk disk(node, systemd);
  const Wanted wanted{settingsIn(node.files, path::kSettings)};
  std::ignore = disk.isWanted(wanted) ? disk.apply(wanted) : disk.remove(wanted);
}

/// The jobs of the installed agent, which our own hooks ask for by name.
Program doJob(const System& node, const Words& arguments) {
  const std::string job = arguments.size() > 1 ? arguments[1] : "";
  if (job == "await-k0s") std::ignore = K0s(node).wrapOnceUnpacked();
  if (job == "arrange-disk" && mayMoveFiles(node.files)) {
    std::ignore = arrangeDisk(node, settingsIn(node.files, path::kSettings));
  }
  if (job == "tend-disk") tendDiskUnderLock(node);
  if (job == "follow") follow(node, api::launcherNamed(arguments.back()));
  if (job == "kubelet" && arguments.size() > 2) {
    return startUnderSystemd(node, {arguments.begin() + 2, arguments.end()});
  }
  return {};
}

}  // namespace

bool isStartedByNode(std::string_view ownPath) { return !nameOf(ownPath).starts_with("nodefit-agent"); }

Program runAsShim(const System& node, const std::string& ownPath, const Words& arguments) {
  const std::string_view name = nameOf(ownPath);
  if (name == "runc") {
    return before(node, realProgram(ownPath, arguments), [&] { return beforeRunc(node.files, arguments); });
  }
  if (name == "k0s") return before(node, {{K0s::kProgram}, arguments}, [&] { return K0s(node).boot(arguments); });
  if (name == nameOf(K3s::kHook)) return before(node, {}, [&] { return K3s(node).boot(); });
  if (name == "k3s") return K3s(node).prepareK3s(arguments);
  if (name == "kubelet") return K0s(node).prepareKubelet(realProgram(ownPath, arguments));
  return doJob(node, arguments);
}

}  // namespace nodefit::agent
