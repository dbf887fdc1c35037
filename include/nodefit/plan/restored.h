#pragma once

#include "nodefit/plan/observation.h"

namespace nodefit::plan {

/// What is wrong with a node's kubelet after its restore. Empty if it runs, at the host's size.
std::string faultAfterRestore(const api::KubeletState& kubelet);

}  // namespace nodefit::plan
