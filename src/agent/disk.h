#pragma once

#include "nodefit/agent/kernel.h"
#include "nodefit/api/kubelet.h"

/// A node's own disk: an ext4 file system in a file, which holds what containerd and the kubelet store. Files move only
/// while the node starts, before either runs. The image is the truth for as long as it has its name, and it gets or
/// loses that name in one step, so a move can be killed at any moment.
namespace nodefit::agent {

inline constexpr const char* kDiskHome = "/var/lib/nodefit-disk";
inline constexpr const char* kDiskMount = "/run/nodefit-disk/disk";

bool hasDiskImage(const Root& files);
/// Whether this start of the node has yet to reach containerd.
bool isBeforeContainerd(const Root& files);
/// Brings the files onto a disk of the settings' size, or off ours. After a failure they are where they were.
Result<> arrangeDisk(const System& node, const api::KubeletSettings& settings);
/// The size of the one that is mounted, as the settings name it if it is theirs.
std::optional<api::Bytes> mountedDisk(const Root& files, const api::KubeletSettings& settings);
std::string lastDiskError(const Root& files);
api::Survey surveyDisk(const System& node);

}  // namespace nodefit::agent
