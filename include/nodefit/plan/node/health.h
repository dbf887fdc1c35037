#pragma once

#include "nodefit/plan/node/observation.h"

/// What a look at a node says against a tick, even though every step has been taken.
namespace nodefit::plan {

/// That the Node has not been Ready for a minute, or that its synced kubelet is down.
std::optional<api::Condition> troubleWithHealth(const Observation& seen, WallTime now);

/// Whether a running kubelet no longer has the size that it was given.
bool kubeletHasDrifted(const api::Size& applied, const Observation& seen);

/// What is wrong with a node's kubelet after its restore. Empty if it runs, at the host's size.
std::string faultAfterRestore(const api::KubeletState& kubelet);

}  // namespace nodefit::plan
