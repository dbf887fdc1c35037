#pragma once

#include <string_view>

#include "nodefit/api/kubelet.h"
#include "nodefit/runtime/inventory.h"

namespace nodefit::capacity {

/// Looks at a node's kubelet, and changes nothing. `kubeletMinor` is 0 when the Node is out of sight.
Result<api::KubeletState> probeKubelet(const runtime::Located& node, int kubeletMinor);

/// Reads the user's configuration in what the agent found.
api::KubeletState stateOf(const api::KubeletReport& report);

Result<api::KubeletHealth> pingKubelet(const runtime::Located& node);

/// The settings that are in a node, read with no command in it.
Result<api::KubeletSettings> readKubeletSettings(const runtime::Located& node);

/// Changes our files in a node, restarts the kubelet if asked, and waits until it is healthy. One that does not recover
/// is given its previous files. All that happens inside the node, so it completes even if we are killed meanwhile.
/// A restart of the whole node is only prepared.
api::Checked<api::KubeletState> changeKubelet(const runtime::Located& node, const api::KubeletChange& change);

}  // namespace nodefit::capacity
