#pragma once

#include <optional>
#include <set>
#include <string>

#include "nodefit/api/kubelet.h"
#include "nodefit/api/profile.h"
#include "nodefit/time/backoff.h"

namespace nodefit::plan {

/// The last failure to reach a size, and how long that size is not tried again.
class RetryBackoff {
 public:
  struct Goal {
    api::Size size;
    api::ShrinkPolicy shrinkPolicy = api::ShrinkPolicy::Safe;

    bool operator==(const Goal&) const = default;
  };

  void note(const Goal& goal, const api::Condition& failure, Time now);
  /// How the last attempt at this goal failed, if it did.
  [[nodiscard]] std::optional<api::Condition> lastFailure(const Goal& goal) const;
  /// That failure again, while it is too early for another attempt.
  [[nodiscard]] api::Checked<> checkDue(const Goal& goal, Time now) const;
  /// Whether several attempts in a row have failed.
  [[nodiscard]] bool lasts(const Goal& goal) const { return goal == goal_ && failures_ >= 3; }
  [[nodiscard]] Time dueAt() const { return dueAt_; }

 private:
  Goal goal_;
  api::Condition failure_;
  int failures_ = 0;
  Time dueAt_;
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
};

/// What is remembered about a node between reconciles. Losing it costs some work or some waiting.
struct NodeHistory {
  RetryBackoff attempts;
  RetryBackoff rollBacks;
  ResetStreak resets;
  std::optional<Time> outageSince;   ///< Of its cluster.
  std::optional<Time> waitingSince;  ///< For containers that are starting.
  std::optional<Recovery> recovery;
  std::optional<Time> onTrialSince;       ///< A control plane has been given less, and may yet stop answering.
  std::optional<api::Limits> answeredAt;  ///< The limits under which its kubelet was last heard.
  bool nodeInDoubt = false;               ///< A write to the Node got no answer, so the cache may lack it.
  bool copyInDoubt = true;                ///< The container's copy of the originals may differ from the binding's.

  /// A look into the node costs an exec, so it is kept for some minutes, or until something seems amiss.
  std::optional<api::KubeletState> kubelet;
  WallTime kubeletOfRun;
  Time kubeletExpiry;
};

}  // namespace nodefit::plan
