#pragma once

#include "launcher.h"

/// What makes the settings true in a running node, beside the kubelet's own start.
namespace nodefit::agent {

/// Makes the stats, the pods' cgroup and eviction follow the settings, under a kubelet that keeps running.
Result<> resizeLive(const System& node, Launcher& launcher, const api::KubeletSettings& settings);

/// Puts the pod view, the agent in front of runc and the follower in place, or takes them away, as the settings need.
/// The follower is a small process that keeps what is shown in step with what is used.
Result<> serveContainers(const System& node, Launcher& launcher, const api::KubeletSettings& settings,
                         const api::KubeletSettings& started);

/// Whether all of that is as it should be.
bool isInEffect(const System& node, Launcher& launcher, const api::KubeletState& found);

Result<> stopFollower(const System& node);

}  // namespace nodefit::agent
