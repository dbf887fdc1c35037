#pragma once

#include "nodefit/agent/kernel.h"

/// k3d adds host.k3d.internal and its registries to a node's hosts file after it has started the node. The engine
/// writes that file anew at each start, so a restart of ours must carry them over.
namespace nodefit::agent {

inline constexpr const char* kSavedHosts = "/etc/nodefit/hosts";

Result<> saveHostsFile(Root& files);
/// Adds the saved names that the file lacks. A start long after the saving is k3d's own, and k3d knows better.
Result<> restoreHostsFile(const System& node);

}  // namespace nodefit::agent
