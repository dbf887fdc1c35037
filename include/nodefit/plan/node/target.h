#pragma once

#include <cstdint>
#include <optional>

#include "nodefit/plan/node/observation.h"
#include "nodefit/plan/node/reconcile_state.h"

/// The first of the three decisions about a node: which size to go for, and why.
namespace nodefit::plan {

enum class Purpose : std::uint8_t {
  Resize,    ///< To a size that the node has not had yet.
  Repair,    ///< To the size that it had whole, and that something else may have disturbed.
  RollBack,  ///< To that size, because a new one was refused or failed.
  Restore,   ///< To the node as it was found, because its binding is being deleted.
};

struct Target {
  Purpose purpose = Purpose::Resize;
  api::Size size;
  api::ShrinkPolicy shrinkPolicy = api::ShrinkPolicy::Safe;
  api::Size previous;  ///< The size that the node last had whole. Empty: as it was found.
  /// Set when the target is not to be tried now: it is known to be refused, or it failed a moment ago.
  std::optional<api::Condition> refusal;
  std::optional<api::Failure> failure;  ///< What a rollback is the way back from.
  bool raisesFirst = true;  ///< False while it is being refused, so that each retry does not raise and lower again.

  [[nodiscard]] bool isToAssignedSize() const { return purpose == Purpose::Resize || purpose == Purpose::Repair; }
  [[nodiscard]] api::Goal goal() const { return {size, shrinkPolicy}; }
};

/// Whether a change of a binding, from or to none, is more than our own report on it.
bool needsReconcile(const api::Binding* before, const api::Binding* after);

/// Refuses a binding that is not to be acted on at all.
api::Checked<> checkActionable(const api::Binding& binding);

/// The originals while the binding is being deleted. Otherwise the assigned size, or the last that worked if the
/// assigned one has failed.
Target chooseTarget(const api::Binding& binding, const Observation& seen, const ReconcileState& state, Time now);

/// Whether a deletion has waited long enough for a cluster that does not answer.
bool outlastsGrace(const ReconcileState& state, Time now);

/// Whether restoring takes something away, and so needs the cluster to say that pods can do without it.
bool restoreIsAShrink(const api::Binding& binding, const api::Originals& originals, const api::Limits& present);

}  // namespace nodefit::plan
