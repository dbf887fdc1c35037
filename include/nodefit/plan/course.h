#pragma once

#include <cstdint>
#include <optional>

#include "nodefit/plan/history.h"
#include "nodefit/plan/observation.h"

/// The first of the three decisions about a node: which size to go for, and why.
namespace nodefit::plan {

enum class Purpose : std::uint8_t {
  Resize,    ///< To a size that the node has not had yet.
  Repair,    ///< To the size that it had whole, and that something else may have disturbed.
  RollBack,  ///< To that size, because a new one was refused or failed.
  Restore,   ///< To the node as it was found, because its binding is being deleted.
};

struct Course {
  Purpose purpose = Purpose::Resize;
  api::Size size;
  api::ShrinkPolicy shrinkPolicy = api::ShrinkPolicy::Safe;
  api::Size previous;  ///< The size that the node last had whole. Empty: as it was found.
  /// Set when the course is not to be tried now: it is known to be refused, or it failed a moment ago.
  std::optional<api::Condition> refusal;
  bool raisesFirst = true;  ///< False while it is being refused, so that each retry does not raise and lower again.
  api::Limits starvedAt;    ///< For a rollback from NodeStarved: the limits to take back, with or without the Lease.

  [[nodiscard]] bool isToAssignedSize() const { return purpose == Purpose::Resize || purpose == Purpose::Repair; }
  [[nodiscard]] RetryBackoff::Goal goal() const { return {size, shrinkPolicy}; }
};

/// Whether a change of a binding, from or to none, is more than our own report on it.
bool needsALook(const api::Binding* before, const api::Binding* after);

/// Refuses a binding that is not to be acted on at all.
api::Checked<> checkActionable(const api::Binding& binding);

/// Whether the container has an original limit again, so that `nodefit restore` may have been at it.
bool looksRestored(const Observation& seen);

/// Whether the container was sized under an earlier binding, which took the record of that size with it.
bool isInherited(const api::Binding& binding, const Observation& seen);

/// Whether the container has a copy of originals that its binding lacks. With no Node, it could not be found again.
bool isUnlisted(const api::Binding& binding, const Observation& seen);

/// The size that the node last had whole. An inherited one is read from the container, the Node's mark and
/// `seen.kubelet.settings`.
std::optional<api::Size> previousSize(const api::Binding& binding, const Observation& seen);

Course chooseCourse(const api::Binding& binding, const Observation& seen, const NodeHistory& history, Time now);

/// The way back for a node whose course failed, unless it is to stay as it is.
std::optional<Course> chooseRollBack(const api::Binding& binding, const Course& failed, const api::Condition& failure,
                                     const Observation& seen, const NodeHistory& history, Time now);

/// Whether a deletion has waited long enough for a cluster that does not answer.
bool outlastsGrace(const NodeHistory& history, Time now);

/// Whether restoring takes something away, and so needs the cluster to say that pods can do without it.
bool restoreIsAShrink(const api::Binding& binding, const Observation& seen);

}  // namespace nodefit::plan
