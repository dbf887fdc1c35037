#pragma once

#include "model.h"

/// What must hold of pools, whatever happens. Each throws a Violation.
namespace nodefit::sim {

/// With this new container, the limits that are in force stay within the total of profile "total".
void checkRoomWasMade(const Model& model, const Machine& worker);

/// A Node that has just registered shows no more than its container has, and takes no pod until it is sized.
void checkBornAtItsSize(const Model& model, const Machine& worker);

/// No pod is cut off without an eviction, and no volume's data is destroyed unasked.
void checkMayBeRemoved(const Model& model, const Machine& worker, const api::Machine& machine);

/// Once nothing happens any more: each pool has its workers or says why not, and nothing is left of any other.
void checkPoolsAtRest(const Model& model);

}  // namespace nodefit::sim
