#pragma once

#include "nodefit/plan/node/observation.h"

/// The last size that worked is in a binding's status. These rules tell when the container knows better.
namespace nodefit::plan {

/// Whether the container's limits show that nobody else has changed it, so that what was read in it still holds.
bool looksUndisturbed(const api::Binding& binding, const Observation& seen);

/// Whether the container was sized under a binding that has been lost, as with its management cluster.
bool isInherited(const api::Binding& binding, const Observation& seen);

/// The size that the node last had whole. An inherited one is read from the container, the Node's mark and
/// `seen.kubelet.settings`.
std::optional<api::Size> previousSize(const api::Binding& binding, const Observation& seen);

}  // namespace nodefit::plan
