#pragma once

#include "launcher.h"

/// In front of runc, the agent gives each new container the pod view and the right OOM score. containerd's base
/// specification could carry the view too, but would need a restart of containerd at every resize.
namespace nodefit::agent {

/// Why containers do not start through the runc that we know. Empty if they do.
std::string runcObstacle(const Root& files, const RuntimePaths& runtime);

/// Whether the agent must stand in front of runc, under a kubelet that started with `started`.
bool needsRunc(const Root& files, const RuntimePaths& runtime, const api::KubeletSettings& settings,
               const api::KubeletSettings& started);

/// Does our part of one command of runc's, before the real one runs.
Result<> beforeRunc(Root& files, const Words& arguments);

}  // namespace nodefit::agent
