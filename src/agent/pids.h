#pragma once

#include "nodefit/agent/kernel.h"

/// What makes a node run out of pids as a machine does.
namespace nodefit::agent {

/// Covers the two files from which a kubelet reads the limit and the count, for all who share this process's mounts.
/// With no limit, it removes what an earlier kubelet was shown.
Result<> showPids(const System& node, std::optional<api::Processes> limit);
/// Brings both up to date, and gives the pods what the node's daemons leave.
Result<> followPids(Root& files, api::Processes limit);
/// Whether the kubelet was last shown that less than a fifth is free.
bool isShortOfPids(const Root& files);

}  // namespace nodefit::agent
