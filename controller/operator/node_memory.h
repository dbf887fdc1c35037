#pragma once

#include <optional>
#include <string>

#include "operator/node_metrics.h"
#include "operator/observer.h"

namespace nodefit::controller {

/// Paces the attempts at a goal that failed after it had begun to change things. Without it, the events that those
/// changes cause would start the next attempt at once.
class Setback {
 public:
  void note(Clock::time_point now, const plan::Goal& goal, const api::Verdict& verdict) {
    if (!concerns(goal)) backoff_.reset();
    goal_ = goal;
    verdict_ = verdict;
    until_ = now + (verdict.reason == api::Reason::KubeletSyncFailed ? std::chrono::minutes(10) : backoff_.next());
  }
  /// The verdict that still stands for this goal, if it is too early to try again.
  [[nodiscard]] api::Judged<> check(Clock::time_point now, const plan::Goal& goal) const {
    if (concerns(goal) && now < until_) return std::unexpected(verdict_);
    return {};
  }
  [[nodiscard]] Duration remaining(Clock::time_point now) const { return std::chrono::ceil<Duration>(until_ - now); }

 private:
  [[nodiscard]] bool concerns(const plan::Goal& goal) const {
    return goal.size == goal_.size && goal.shrinkPolicy == goal_.shrinkPolicy;
  }

  plan::Goal goal_;
  api::Verdict verdict_;
  Clock::time_point until_;
  Backoff backoff_{Duration(500), std::chrono::seconds(8)};
};

/// Tells a kubelet that keeps resetting its Node, which it does every 10 seconds, from a single reset.
class ResetStreak {
 public:
  static constexpr Duration kWindow = std::chrono::seconds(25);

  /// Seeing one version of the Node again is not another reset.
  void note(Clock::time_point now, const std::string& nodeVersion) {
    if (std::exchange(nodeVersion_, nodeVersion) == nodeVersion) return;
    count_ = now - last_ < kWindow ? count_ + 1 : 1;
    last_ = now;
    if (count_ == 1) first_ = last_;
  }
  [[nodiscard]] bool persists(Clock::time_point now) const {
    return count_ >= 3 && last_ - first_ > std::chrono::seconds(15) && now - last_ < kWindow;
  }

 private:
  std::string nodeVersion_;
  int count_ = 0;
  Clock::time_point first_;
  Clock::time_point last_;
};

/// What is remembered about a node between reconciles. Losing it costs some work, and never a wrong result.
struct NodeMemory {
  explicit NodeMemory(const api::Binding& binding) : bindingUid(binding.meta.uid), metrics(binding.assignment) {}

  const std::string bindingUid;
  KubeletMemo kubelet;
  Setback setback;
  ResetStreak resets;
  NodeMetrics metrics;
  /// The write that takes a last finalizer off has no new version, so the cache shows the binding until its watch
  /// tells.
  bool released = false;
};

}  // namespace nodefit::controller
