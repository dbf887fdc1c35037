#include "disk.h"

#include <algorithm>
#include <array>

#include "nodefit/plan/node/kubelet_start.h"
#include "paths.h"

namespace nodefit::agent {
namespace {

constexpr const char* kImage = "/var/lib/nodefit-disk/disk.img";
constexpr const char* kNextImage = "/var/lib/nodefit-disk/next.img";
constexpr const char* kNextMount = "/run/nodefit-disk/next";
constexpr const char* kDiskError = "/run/nodefit-disk/error";
/// kind's entrypoint writes the node's address here before any disk is mounted, so a copy stays on the host's disk.
constexpr const char* kKubeadmFlags = "/var/lib/kubelet/kubeadm-flags.env";
/// Each has its last name on the disk.
constexpr auto kMovedFolders = std::to_array({"/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods"});

std::string placeOn(std::string_view disk, std::string_view folder) {
  return fmt::format("{}/{}", disk, nameOf(folder));
}

Result<> mountAt(const System& node, const std::string& image, const std::string& target) {
  TRY(node.files.makeFolder(target));
  return node.kernel.mountImage(image, target);
}

Result<> emptyPlainFolders(Root& files) {
  for (const char* folder : kMovedFolders) {
    TRY(files.makeFolder(folder));
    for (const std::string& entry : files.list(folder)) {
      if (entry != kKubeadmFlags) TRY(files.removeAll(entry));
    }
  }
  return {};
}

/// With owners, times, links, device files and extended attributes, which the layers of an image rest on.
Result<> copyFolder(const System& node, const std::string& from, const std::string& to) {
  TRY(node.kernel.run({"cp", "--archive", "--no-target-directory", from, to}));
  return {};
}

Result<> fillNextImage(const System& node, api::Bytes size) {
  TRY(node.kernel.run({"mkfs.ext4", "-q", "-m", "0", "-b", "4096", "-E", "lazy_journal_init=1", kNextImage,
                       std::to_string(size.value / 4096)}));
  TRY(mountAt(node, kNextImage, kNextMount));
  for (const char* folder : kMovedFolders) {
    TRY(node.files.makeFolder(folder));
    TRY(copyFolder(node, hasDiskImage(node.files) ? placeOn(kDiskMount, folder) : folder, placeOn(kNextMount, folder)));
  }
  return node.kernel.flush(kNextMount);
}

Result<> moveToNewImage(const System& node, api::Bytes size) {
  const Result<> filled = fillNextImage(node, size);
  std::ignore = node.kernel.unmount(kNextMount);
  if (!filled) std::ignore = node.files.remove(kNextImage);
  TRY(filled);
  const bool replacesOne = hasDiskImage(node.files);
  TRY(node.files.rename(kNextImage, kImage));
  // What is about to be removed must not be gone before the new name is safe.
  TRY(node.kernel.flush(kImage));
  if (replacesOne) TRY(node.kernel.unmount(kDiskMount));
  return mountAt(node, kImage, kDiskMount);
}

Result<> moveOffImage(const System& node) {
  TRY(emptyPlainFolders(node.files));
  for (const char* folder : kMovedFolders) {
    TRY(copyFolder(node, placeOn(kDiskMount, folder), folder));
    TRY(node.kernel.flush(folder));
  }
  TRY(node.files.remove(kImage));
  return node.kernel.unmount(kDiskMount);
}

std::string_view nodeAddressIn(std::string_view flags) {
  const std::string_view rest = flags.substr(std::min(flags.find("--node-ip="), flags.size()));
  return rest.substr(0, rest.find_first_of(" \"\n"));
}

Result<> carryNodeAddress(Root& files) {
  const std::string onDisk = fmt::format("{}/kubelet/{}", kDiskMount, nameOf(kKubeadmFlags));
  const std::string plain = files.read(kKubeadmFlags);
  std::string flags = files.read(onDisk);
  const std::string before(nodeAddressIn(flags));
  const std::string_view now = nodeAddressIn(plain);
  if (before.empty() || now.empty() || before == now) return {};
  return files.write(onDisk, flags.replace(flags.find(before), before.size(), now));
}

Result<> moveIfNeeded(const System& node, const api::KubeletSettings& settings) {
  TRY(node.files.remove(kNextImage));
  if (mountedDisk(node.files, settings) == settings.disk) return {};
  return settings.disk ? moveToNewImage(node, plan::fileSystemFor(*settings.disk)) : moveOffImage(node);
}

Result<> arrangeOrFail(const System& node, const api::KubeletSettings& settings) {
  if (hasDiskImage(node.files)) {
    TRY(mountAt(node, kImage, kDiskMount));
    // A full disk must still come up.
    std::ignore = carryNodeAddress(node.files);
  }
  Result<> moved = moveIfNeeded(node, settings);
  if (!hasDiskImage(node.files)) return moved;
  // What cannot be removed only takes up room.
  std::ignore = emptyPlainFolders(node.files);
  for (const char* folder : kMovedFolders) TRY(node.kernel.bind(placeOn(kDiskMount, folder), folder));
  return moved;
}

/// A mount of the user's in one of the folders would be copied, and then hidden. Those of pods go with the restart.
std::string foreignMount(const Root& files) {
  const std::string table = files.read("/proc/self/mountinfo");
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> columns = split(line, ' ');
    const std::string_view point = columns.size() > 4 ? columns[4] : "";
    const bool isOfPods = point.starts_with("/var/lib/kubelet/pods/") ||
                          point.starts_with("/var/lib/kubelet/plugins/") ||
                          point.starts_with("/var/lib/containerd/tmpmounts/");
    for (const std::string folder : kMovedFolders) {
      if (point == folder || (point.starts_with(folder + "/") && !isOfPods)) return std::string(point);
    }
  }
  return "";
}

std::string diskObstacle(const System& node) {
  const Root& files = node.files;
  if (!files.isFolder("/run/systemd/system") || isBeforeContainerd(files)) {
    return "it does not run containerd under systemd";
  }
  if (!files.exists("/dev/loop-control")) return "it has no loop devices";
  if (!node.kernel.run({"mkfs.ext4", "-V"})) return "it has no mkfs.ext4";
  if (const std::string mount = foreignMount(files); !mount.empty()) return quote(mount) + " is a mount of its own";
  for (const char* folder : kMovedFolders) {
    if (files.resolve(folder) != folder) return fmt::format("{} is a link", folder);
  }
  const bool isUsual =
      files.exists("/var/lib/containerd/io.containerd.metadata.v1.bolt") && files.isFolder("/var/lib/kubelet/pods");
  return isUsual ? "" : "containerd or the kubelet has a root folder of its own";
}

}  // namespace

bool hasDiskImage(const Root& files) { return files.exists(kImage); }

bool isBeforeContainerd(const Root& files) {
  return !files.exists("/run/containerd/containerd.sock") &&
         !files.exists("/run/containerd/io.containerd.runtime.v2.task");
}

Result<> arrangeDisk(const System& node, const api::KubeletSettings& settings) {
  Result<> arranged = arrangeOrFail(node, settings);
  if (!arranged) std::ignore = node.files.write(kDiskError, arranged.error().message);
  return arranged;
}

std::optional<api::Bytes> mountedDisk(const Root& files, const api::KubeletSettings& settings) {
  if (!files.isFolder(placeOn(kDiskMount, kMovedFolders.front()))) return std::nullopt;
  const std::optional<api::Bytes> size = files.diskSize(kDiskMount);
  return settings.disk && size == plan::fileSystemFor(*settings.disk) ? settings.disk : size;
}

std::string lastDiskError(const Root& files) { return files.read(kDiskError); }

api::Survey surveyDisk(const System& node) {
  api::Survey survey{.freeOnHost = node.files.freeSpace("/var/lib")};
  // What has been moved onto our disk can be moved off it.
  if (const std::string obstacle = hasDiskImage(node.files) ? "" : diskObstacle(node); !obstacle.empty()) {
    survey.obstacle = fmt::format(
        "limits.disk cannot be given, because {}; use capacity.ephemeral-storage to advertise a size", obstacle);
  }
  for (const char* folder : kMovedFolders) survey.diskInUse.value += node.files.spaceTaken(folder).value;
  return survey;
}

}  // namespace nodefit::agent
