#pragma once

#include "launcher.h"

/// The first two releases kept shell scripts in a node. Their settings and records are ours unchanged, so taking a node
/// over is installing the agent and then removing the scripts.
namespace nodefit::agent {

bool hasScripts(const Root& files);
/// Its kubelet shares the covered /proc/meminfo with the whole node, and only a restart can part them.
bool isOfFirstRelease(const Root& files);
/// For when no hook names a script any more.
Result<> removeScripts(const System& node, const RuntimePaths& runtime);

}  // namespace nodefit::agent
