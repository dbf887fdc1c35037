#pragma once

#include <array>

#include "nodefit/agent/kernel.h"
#include "nodefit/api/kubelet.h"

/// An ext4 file system in a file, which holds what containerd and the kubelet store. The image is the truth for as long
/// as it has its name, and it gets or loses that name in one step, so a move can be killed at any moment.
namespace nodefit::agent {

inline constexpr const char* kDiskHome = "/var/lib/nodefit-disk";
inline constexpr const char* kDiskMount = "/run/nodefit-disk/disk";
/// What the disk covers of /var/lib/kubelet. `docker cp` sees no mount of the node's own, and writes there.
inline constexpr const char* kCoveredKubeletDirectory = "/run/nodefit-disk/covered";
/// Each has its last name on the disk.
inline constexpr auto kMovedDirectories = std::to_array({"/var/lib/containerd", "/var/lib/kubelet"});

bool hasDiskImage(const Root& files);
/// Whether this start of the node has yet to reach containerd.
bool mayMoveFiles(const Root& files);
Result<> forbidMovesUntilNextStart(Root& files);

/// Brings the files onto a disk of the settings' size, or off ours. After a failure they are where they were.
Result<> arrangeDisk(const System& node, const api::KubeletSettings& settings);
/// Copies onto the disk what has been written into the covered directory since the last time.
Result<> takeInCopiedFiles(Root& files);

/// The size of the one that is mounted, as the settings name it if it is theirs.
std::optional<api::Bytes> mountedDisk(const Root& files, const api::KubeletSettings& settings);
std::string lastDiskError(const Root& files);
TreeUsage usageOfMovedDirectories(const Root& files);

}  // namespace nodefit::agent
