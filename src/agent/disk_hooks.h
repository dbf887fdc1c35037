#pragma once

#include "nodefit/agent/kernel.h"
#include "nodefit/api/kubelet.h"

/// What makes systemd arrange the node's disk before containerd starts. It has a copy of the agent to itself, because
/// it must outlast the rest of our files until the node has started once more.
namespace nodefit::agent {

/// Puts the hooks in place for a disk that is wanted or still there, and takes them away afterwards. Images are pinned
/// for as long as the hooks are there.
Result<> tendDisk(const System& node, const api::KubeletSettings& settings);
bool hasDiskHooks(const Root& files);

}  // namespace nodefit::agent
