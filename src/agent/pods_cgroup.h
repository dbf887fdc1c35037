#pragma once

#include "nodefit/agent/kernel.h"
#include "nodefit/api/kubelet.h"

/// A kubelet sizes the cgroup that holds all pods only when it starts. A live resize does that in its place.
namespace nodefit::agent {

/// What the settings do not size goes back to what the kubelet gave it.
Result<> sizePodsCgroup(const System& node, const api::KubeletSettings& settings);

/// Notes what to go back to, for a kubelet that will keep running after the settings have gone.
Result<> rememberPodsCgroup(Root& files, const api::KubeletSettings& unsized);
/// For a kubelet that is about to size the cgroup anew.
Result<> forgetPodsCgroup(Root& files);

void readPodsCgroup(const Root& files, api::KubeletState& state);

}  // namespace nodefit::agent
