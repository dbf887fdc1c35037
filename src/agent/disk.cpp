#include "disk.h"

#include <algorithm>

#include "disk_image.h"
#include "images.h"
#include "installation.h"
#include "mounts.h"
#include "paths.h"
#include "pids.h"

namespace nodefit::agent {
namespace {

constexpr const char* kDiskAgent = "/var/lib/nodefit-disk/agent";
constexpr const char* kDiskUnit = "/etc/systemd/system/nodefit-disk.service";
constexpr const char* kContainerdDropIn = "/etc/systemd/system/containerd.service.d/zz-nodefit.conf";

/// Each before the one that names it.
std::vector<OwnFile> diskHooks(const Root& files) {
  return {
      agentAt(files, kDiskAgent, true),
      {kDiskUnit, fmt::format("# Added by nodefit.\n[Unit]\nDescription=The node's own disk\n"
                              "Before=containerd.service kubelet.service\n"
                              "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart={} arrange-disk\n",
                              kDiskAgent)},
      {kContainerdDropIn, fmt::format("# Added by nodefit.\n[Unit]\nWants={}\n[Service]\nExecStartPost=-{} tend-disk\n",
                                      nameOf(kDiskUnit), kDiskAgent)}};
}

/// A mount of the user's in one of the directories would be copied, and then hidden. Those of pods go with the restart.
std::string foreignMount(const Root& files) {
  for (const Mount& mount : mountsIn(files)) {
    const std::string& point = mount.point;
    const bool isOfPods = point.starts_with("/var/lib/kubelet/pods/") ||
                          point.starts_with("/var/lib/kubelet/plugins/") ||
                          point.starts_with("/var/lib/containerd/tmpmounts/");
    for (const std::string directory : kMovedDirectories) {
      if (point == directory || (point.starts_with(directory + "/") && !isOfPods)) return point;
    }
  }
  return "";
}

}  // namespace

std::string Disk::obstacle() const {
  if (!files_.isDirectory("/run/systemd/system") || !files_.exists(path::kContainerdSocket)) {
    return "it does not run containerd under systemd";
  }
  if (!files_.exists("/dev/loop-control")) return "it has no loop devices";
  if (!node_.kernel.run({"mkfs.ext4", "-V"})) return "it has no mkfs.ext4";
  if (const std::string mount = foreignMount(files_); !mount.empty()) return quote(mount) + " is a mount of its own";
  for (const char* directory : kMovedDirectories) {
    if (files_.resolve(directory) != directory) return fmt::format("{} is a link", directory);
  }
  const bool isUsual = files_.exists("/var/lib/containerd/io.containerd.metadata.v1.bolt") &&
                       files_.isDirectory("/var/lib/kubelet/pods");
  return isUsual ? "" : "containerd or the kubelet has a root directory of its own";
}

void Disk::preflight(const api::Limits& changes, api::Preflight& preflight) {
  if (!changes.disk) return;
  // What has been moved onto our disk can be moved off it.
  if (const std::string cause = hasDiskImage(files_) ? "" : obstacle(); !cause.empty()) {
    preflight.obstacle = fmt::format(
        "limits.disk cannot be given, because {}; use capacity.ephemeral-storage to advertise a size", cause);
  }
  preflight.freeOnHost = files_.freeSpace("/var/lib");
  const TreeUsage usage = usageOfMovedDirectories(files_);
  preflight.diskInUse = usage.space;
  preflight.fileCount = usage.files;
}

Result<> Disk::installHooks() {
  // A restart of containerd alone would run the new hook too, while pods use the files.
  if (!files_.exists(kContainerdDropIn)) TRY(forbidMovesUntilNextStart(files_));
  bool changed = false;
  for (const OwnFile& hook : diskHooks(files_)) changed |= TRY(putFile(files_, hook));
  if (changed) TRY(node_.kernel.run({"systemctl", "daemon-reload"}));
  return {};
}

Result<> Disk::removeHooks() {
  // It fails for a unit that systemd has not loaded.
  std::ignore = node_.kernel.run({"systemctl", "stop", "--no-block", std::string(nameOf(kDiskUnit))});
  for (const char* file : {kContainerdDropIn, kDiskUnit}) TRY(files_.remove(file));
  std::ignore = files_.remove(directoryOf(kContainerdDropIn));  // It stays if it has other files.
  TRY(node_.kernel.run({"systemctl", "daemon-reload"}));
  TRY(files_.removeAll(directoryOf(kDiskMount)));
  return files_.removeAll(kDiskHome);
}

Result<> Disk::apply(const Wanted& wanted) {
  if (wanted.moment == Wanted::Moment::KubeletIsStarting) return takeInCopiedFiles(files_);
  TRY(installHooks());
  return pinImages(node_);
}

Result<> Disk::remove(const Wanted& wanted) {
  if (wanted.moment == Wanted::Moment::KubeletIsStarting) return {};
  if (hasDiskImage(files_)) return installHooks();
  if (!files_.exists(kDiskHome) && !files_.exists(directoryOf(kDiskMount))) return {};
  // Only containerd can unpin an image.
  const bool isUnpinned = unpinImages(node_).has_value();
  return isUnpinned || !hasHooks() ? removeHooks() : Result<>();
}

bool Disk::hasHooks() const {
  return files_.exists(kDiskAgent) && files_.exists(kDiskUnit) && files_.exists(kContainerdDropIn);
}

bool Disk::isBeingArranged() const {
  if (!hasHooks() || !mayMoveFiles(files_)) return false;
  const std::string unit =
      node_.kernel.run({"systemctl", "show", "--property=ActiveState,Job", std::string(nameOf(kDiskUnit))})
          .value_or("");
  const auto isDue = [](std::string_view line) {
    const auto [key, value] = cut(line, '=');
    return key == "Job" ? !value.empty() : value == "activating";
  };
  return std::ranges::any_of(split(unit, '\n'), isDue);
}

bool Disk::readBack(const Wanted& wanted, api::KubeletState& state) {
  state.enforced.disk = mountedDisk(files_, wanted.settings);
  state.movesDisk = isBeingArranged();
  state.diskError = lastDiskError(files_);
  if (isWanted(wanted) || hasDiskImage(files_)) return hasHooks();
  return hasHooks() || !files_.exists(kDiskHome);
}

Result<> Disk::refresh(const Wanted& wanted) {
  const Result<> takenIn = takeInCopiedFiles(files_);
  const bool mayFork = !wanted.settings.pids || !isShortOfPids(files_);
  if (mayFork) TRY(pinNewImages(node_));
  return takenIn;
}

void Disk::beginSample(const api::KubeletSettings& settings, api::Sample& sample) {
  sample.limits.disk = mountedDisk(files_, settings);
  if (sample.limits.disk) sample.used.disk = api::Bytes{sample.limits.disk->value - files_.freeSpace(kDiskMount).value};
}

}  // namespace nodefit::agent
