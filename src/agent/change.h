#pragma once

#include "launcher.h"

namespace nodefit::agent {

/// Gives the node these settings, and restarts its kubelet if asked. A change that fails puts the previous ones back.
api::ChangeReport changeKubelet(const System& node, Launcher& launcher, const api::ChangeKubelet& request);

}  // namespace nodefit::agent
