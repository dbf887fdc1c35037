#pragma once

#include <optional>
#include <set>
#include <string>

#include "nodefit/api/kubelet.h"
#include "nodefit/api/record.h"
#include "nodefit/time/backoff.h"

namespace nodefit::plan {

/// The last failure to reach a size, and when that size is tried again.
class Retry {
 public:
  /// The failure stands until it has been reported.
  void noteFailure(const api::Failure& failure);
  /// From here the wait for the next attempt runs.
  void noteReported(Time now);

  /// How the last attempt at this goal failed, if it did.
  [[nodiscard]] std::optional<api::Condition> lastFailure(const api::Goal& goal) const;
  /// That failure, while it is too early for another attempt.
  [[nodiscard]] std::optional<api::Condition> standingFailure(const api::Goal& goal, Time now) const;
  /// Whether several attempts in a row have failed.
  [[nodiscard]] bool keepsFailing() const { return failures_ >= 3; }
  [[nodiscard]] std::optional<Time> dueAt() const { return dueAt_; }

 private:
  std::optional<api::Failure> failure_;
  int failures_ = 0;
  std::optional<Time> dueAt_;
  Backoff backoff_{Duration(500), std::chrono::seconds(8)};
};

/// Tells a kubelet that keeps resetting its Node, which it does every 10 seconds, from a single reset.
class ResetStreak {
 public:
  /// Seeing one version of the Node again is not another reset.
  void note(const std::string& nodeVersion, Time now);
  [[nodiscard]] bool persists(Time now) const;

 private:
  std::string nodeVersion_;
  int count_ = 0;
  Time first_;
  Time last_;
};

/// A kubelet has restarted, and its pods may not be back yet.
struct Recovery {
  Time restartedAt;
  std::optional<std::set<std::string>> wereReady;  ///< UIDs. Absent if another process restarted it.
  std::optional<Time> servedAt;
  bool ofWholeNode = false;
  WallTime begunAt = WallTime::max();  ///< Unknown after a restart by another process.
};

/// A node that we have restarted, and that has yet to come up.
struct NodeStart {
  api::Originals container;  ///< Its Node does not identify it until its kubelet has reported.
  api::Goal goal;
  api::KubeletSettings settings;
  api::KubeletSettings previousSettings;
  bool kubeletWasHealthy = true;  ///< A restore or a rollback does not wait for one that was down before.
  bool isWayBack = false;
  Time deadline;
};

/// What was last read from inside a node's container. Reading it costs more than a resize.
struct CachedProbe {
  WallTime run;  ///< Of the container.
  Time expiry;
  api::Record record;
  std::optional<api::KubeletState> kubelet;
};

/// The timers of a change that is under way.
struct ChangeTimers {
  std::optional<Time> restartDueSince;
  std::optional<Time> onTrialSince;  ///< Of a control plane, which may yet take the Lease down with it.
  std::optional<Time> silentSince;
  int missedPings = 0;  ///< Of the API server, in a row.
  std::optional<NodeStart> nodeStart;
  std::optional<api::Goal> nodeStartedWith;
  std::optional<Recovery> recovery;
};

/// What a process remembers about a node. It has timers and a cache, so losing it costs only waiting and reading.
struct ReconcileState {
  Retry attempt;
  Retry rollBack;
  ResetStreak resets;
  std::optional<Time> outageSince;  ///< Of its cluster.
  ChangeTimers change;
  /// Without it, the Node too is read past its cache. It is dropped after any call that fails.
  std::optional<CachedProbe> probe;
};

}  // namespace nodefit::plan
