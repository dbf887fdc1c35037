#pragma once

#include "launcher.h"

/// Looks at a node's kubelet, and changes nothing.
namespace nodefit::agent {

api::KubeletHealth pingKubelet(const System& node, Launcher& launcher);
api::KubeletReport probeKubelet(const System& node, Launcher& launcher);

/// The settings from which the kubelet computes its Node's resources. One that has yet to start will have the present.
api::KubeletSettings startedSettings(const Root& files, Launcher& launcher);

}  // namespace nodefit::agent
