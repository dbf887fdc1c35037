#include "disk_image.h"

#include <algorithm>

#include "nodefit/plan/node/kubelet_start.h"
#include "paths.h"
#include "processes.h"

namespace nodefit::agent {
namespace {

constexpr const char* kImage = "/var/lib/nodefit-disk/disk.img";
constexpr const char* kNextImage = "/var/lib/nodefit-disk/next.img";
/// The files on their way off the disk. They take their places only once they are whole.
constexpr const char* kStaged = "/var/lib/nodefit-disk/staged";
/// What has changed in the covered directory since this file's time is not on the disk yet.
constexpr const char* kTakenIn = "/var/lib/nodefit-disk/taken-in";
constexpr const char* kNextTakenIn = "/var/lib/nodefit-disk/taking-in";
constexpr const char* kNextMount = "/run/nodefit-disk/next";
constexpr const char* kDiskError = "/run/nodefit-disk/error";
constexpr const char* kTooLateToMove = "/run/nodefit-disk/started";
constexpr const char* kKubeletDirectory = "/var/lib/kubelet";
/// kind's entrypoint writes the node's address here before any disk is mounted, so a copy stays on the host's disk.
constexpr const char* kKubeadmFlags = "/var/lib/kubelet/kubeadm-flags.env";
constexpr const char* kPodLogs = "/var/log/pods";

std::string placeOn(std::string_view disk, std::string_view directory) {
  return fmt::format("{}/{}", disk, nameOf(directory));
}

bool isMounted(const Root& files) { return files.isDirectory(placeOn(kDiskMount, kMovedDirectories.front())); }

Result<> mountAt(const System& node, const std::string& image, const std::string& target) {
  TRY(node.files.makeDirectory(target));
  return node.kernel.mountImage(image, target);
}

Result<> emptyPlainDirectories(Root& files) {
  for (const char* directory : kMovedDirectories) {
    for (const std::string& entry : files.list(directory)) {
      if (entry != kKubeadmFlags) TRY(files.removeAll(entry));
    }
  }
  return {};
}

/// The entries of the kubelet's plain directory, as `directory` shows it, that have changed since they were last taken
/// in.
Words copiedIn(const Root& files, const std::string& directory) {
  const WallTime since = files.modified(kTakenIn).value_or(WallTime());
  Words entries = files.list(directory);
  std::erase_if(entries,
                [&](const auto& entry) { return entry == kKubeadmFlags || files.usageOf(entry).changed < since; });
  return entries;
}

Result<> copyEach(Root& files, const Words& entries, const std::string& destination) {
  const WallTime since = files.modified(kTakenIn).value_or(WallTime());
  for (const std::string& entry : entries) TRY(files.copyTree(entry, placeOn(destination, entry), since));
  return {};
}

/// Nothing is removed here, since `docker cp` may still be writing. What changes meanwhile is taken in the next time.
Result<> takeIn(Root& files, const std::string& directory) {
  TRY(files.write(kNextTakenIn, ""));
  TRY(copyEach(files, copiedIn(files, directory), placeOn(kDiskMount, kKubeletDirectory)));
  return files.rename(kNextTakenIn, kTakenIn);
}

Result<> fillNextImage(const System& node, api::Bytes size) {
  Root& files = node.files;
  const auto sourceOf = [&files](const char* directory) {
    return hasDiskImage(files) ? placeOn(kDiskMount, directory) : directory;
  };
  std::int64_t fileCount = 0;
  for (const char* directory : kMovedDirectories) fileCount += files.usageOf(sourceOf(directory)).files;
  TRY(node.kernel.run({"mkfs.ext4", "-q", "-m", "0", "-b", "4096", "-N",
                       std::to_string(plan::inodesFor(size, fileCount)), "-E", "lazy_journal_init=1", kNextImage,
                       std::to_string(size.value / 4096)}));
  TRY(mountAt(node, kNextImage, kNextMount));
  for (const char* directory : kMovedDirectories) {
    TRY(files.copyTree(sourceOf(directory), placeOn(kNextMount, directory), {}));
  }
  TRY(node.kernel.flush(kNextMount));
  return node.kernel.unmount(kNextMount);
}

Result<> moveToNewImage(const System& node, api::Bytes size) {
  Result<> filled = fillNextImage(node, size);
  if (filled) filled = hasDiskImage(node.files) ? node.kernel.unmount(kDiskMount) : node.files.write(kTakenIn, "");
  if (filled) filled = node.files.rename(kNextImage, kImage);
  // What is about to be removed must not be gone before the new name is safe.
  if (filled) return node.kernel.flush(kImage);
  std::ignore = node.kernel.unmount(kNextMount);
  std::ignore = node.files.remove(kNextImage);
  return filled;
}

Result<> moveOffImage(const System& node) {
  Root& files = node.files;
  TRY(files.makeDirectory(kStaged));
  for (const char* directory : kMovedDirectories) {
    TRY(files.copyTree(placeOn(kDiskMount, directory), placeOn(kStaged, directory), {}));
  }
  // A full disk may have had no room for these.
  TRY(copyEach(files, copiedIn(files, kKubeletDirectory), placeOn(kStaged, kKubeletDirectory)));
  TRY(node.kernel.flush(kStaged));
  for (const char* directory : kMovedDirectories) {
    TRY(files.removeAll(directory));
    TRY(files.rename(placeOn(kStaged, directory), directory));
  }
  TRY(node.kernel.flush(kStaged));
  TRY(node.kernel.unmount(kDiskMount));
  return files.remove(kImage);
}

/// The third release kept the pods' logs on the disk too, where `docker cp` cannot reach them.
Result<> moveLogsOffImage(const System& node) {
  const std::string logs = placeOn(kDiskMount, kPodLogs);
  if (!node.files.exists(logs)) return {};
  TRY(node.files.makeDirectory(kPodLogs));
  TRY(node.files.copyTree(logs, kPodLogs, {}));
  TRY(node.kernel.flush(kPodLogs));
  return node.files.removeAll(logs);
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
  TRY(node.files.removeAll(kStaged));
  if (hasDiskImage(node.files)) {
    TRY(mountAt(node, kImage, kDiskMount));
    // A full disk must still come up, and be moved.
    std::ignore = carryNodeAddress(node.files);
    std::ignore = takeIn(node.files, kKubeletDirectory);
    TRY(moveLogsOffImage(node));
  }
  const std::optional<api::Bytes>& wanted = settings.limits.disk;
  if (mountedDisk(node.files, settings) == wanted) return {};
  return wanted ? moveToNewImage(node, plan::fileSystemFor(*wanted)) : moveOffImage(node);
}

Result<> arrangeOrFail(const System& node, const api::KubeletSettings& settings) {
  Root& files = node.files;
  for (const char* directory : kMovedDirectories) TRY(files.makeDirectory(directory));
  const bool hadImage = hasDiskImage(files);
  Result<> moved = moveIfNeeded(node, settings);
  // What cannot be removed, here and below, only takes up room.
  std::ignore = files.removeAll(kStaged);
  if (!hasDiskImage(files)) return moved;
  if (Result<> mounted = isMounted(files) ? Result<>() : mountAt(node, kImage, kDiskMount); !mounted) {
    // The node would come up on the plain directories, which are still whole, and the next start would put the image
    // over them.
    if (!hadImage) TRY(files.remove(kImage));
    return mounted;
  }
  for (const char* directory : kMovedDirectories) TRY(files.makeDirectory(directory));
  const bool isAllOnDisk = takeIn(files, kKubeletDirectory) && moved && node.kernel.flush(kDiskMount);
  if (isAllOnDisk) std::ignore = emptyPlainDirectories(files);
  if (files.makeDirectory(kCoveredKubeletDirectory)) {
    std::ignore = node.kernel.bindDirectory(kKubeletDirectory, kCoveredKubeletDirectory);
  }
  for (const char* directory : kMovedDirectories) TRY(node.kernel.bind(placeOn(kDiskMount, directory), directory));
  return moved;
}

}  // namespace

bool hasDiskImage(const Root& files) { return files.exists(kImage); }

bool mayMoveFiles(const Root& files) {
  if (files.exists(kTooLateToMove) || files.exists(path::kContainerdSocket)) return false;
  // A container's shim outlives containerd.
  const auto isContainerd = [&files](Pid process) { return shortNameOf(files, process).starts_with("containerd"); };
  return std::ranges::none_of(allProcesses(files), isContainerd);
}

Result<> forbidMovesUntilNextStart(Root& files) { return files.write(kTooLateToMove, ""); }

Result<> arrangeDisk(const System& node, const api::KubeletSettings& settings) {
  Result<> arranged = arrangeOrFail(node, settings);
  if (!arranged) std::ignore = node.files.write(kDiskError, arranged.error().message);
  std::ignore = forbidMovesUntilNextStart(node.files);
  return arranged;
}

Result<> takeInCopiedFiles(Root& files) {
  return copiedIn(files, kCoveredKubeletDirectory).empty() ? Result<>() : takeIn(files, kCoveredKubeletDirectory);
}

std::optional<api::Bytes> mountedDisk(const Root& files, const api::KubeletSettings& settings) {
  if (!isMounted(files)) return std::nullopt;
  const std::optional<api::Bytes> size = files.diskSize(kDiskMount);
  const std::optional<api::Bytes>& wanted = settings.limits.disk;
  return wanted && size == plan::fileSystemFor(*wanted) ? wanted : size;
}

std::string lastDiskError(const Root& files) { return files.read(kDiskError); }

TreeUsage usageOfMovedDirectories(const Root& files) {
  TreeUsage sum;
  for (const char* directory : kMovedDirectories) {
    const TreeUsage usage = files.usageOf(directory);
    sum.space.value += usage.space.value;
    sum.files += usage.files;
  }
  return sum;
}

}  // namespace nodefit::agent
