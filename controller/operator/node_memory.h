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
  void note(const plan::Goal& goal, const api::Verdict& verdict) {
    if (!concerns(goal)) backoff_.reset();
    goal_ = goal;
    verdict_ = verdict;
    until_ =
        Clock::now() + (verdict.reason == api::Reason::KubeletSyncFailed ? std::chrono::minutes(10) : backoff_.next());
  }
  /// The verdict that still stands for this goal, if it is too early to try again.
  [[nodiscard]] api::Judged<> check(const plan::Goal& goal) const {
    if (concerns(goal) && Clock::now() < until_) return std::unexpected(verdict_);
    return {};
  }
  [[nodiscard]] Duration remaining() const { return std::chrono::ceil<Duration>(until_ - Clock::now()); }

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

  void note() {
    count_ = Clock::now() - last_ < kWindow ? count_ + 1 : 1;
    last_ = Clock::now();
    if (count_ == 1) first_ = last_;
  }
  [[nodiscard]] bool persists() const {
    return count_ >= 3 && last_ - first_ > std::chrono::seconds(15) && Clock::now() - last_ < kWindow;
  }

 private:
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
};

}  // namespace nodefit::controller
