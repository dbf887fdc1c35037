#pragma once

#include "change/preview.h"
#include "nodefit/plan/edit/mirror.h"

namespace nodefit::commands {

/// Each worker with its pool and its merged size, and then what is not copied.
void sayWorkers(const plan::Pools& pools, const controller::Preview& preview);

/// The config of a kind cluster with these workers and the admission policy.
void sayKindConfig(const plan::MirrorRequest& request, int kubernetesMinor);

}  // namespace nodefit::commands
