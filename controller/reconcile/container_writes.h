#pragma once

#include "reconcile/observer.h"

/// The writes to a container that need no cluster. Each is read back, and keeps the node's observation up to date.
namespace nodefit::controller {

api::Checked<> setLimits(ObservedNode& node, const api::Limits& changes);

/// Writes nothing if the container has this record already.
api::Checked<> storeRecord(ObservedNode& node, const api::Record& record, plan::ReconcileState& state);

/// Gives a node on trial the limits that it had before. With a failure, that size is not tried again.
api::Checked<> takeBackTrial(ObservedNode& node, const api::Failure& failure);

}  // namespace nodefit::controller
