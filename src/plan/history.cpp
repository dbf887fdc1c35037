#include "nodefit/plan/history.h"

namespace nodefit::plan {
namespace {

constexpr Duration kResetWindow = std::chrono::seconds(25);

}  // namespace

void RetryBackoff::note(const Goal& goal, const api::Condition& failure, Time now) {
  if (goal != goal_) *this = {};
  goal_ = goal;
  failure_ = failure;
  ++failures_;
  switch (api::meaningOf(failure.reason).holdOff) {
    case api::HoldOff::None: dueAt_ = now; break;
    case api::HoldOff::Seconds: dueAt_ = now + backoff_.next(); break;
    case api::HoldOff::Minutes: dueAt_ = now + std::chrono::minutes(10); break;
    case api::HoldOff::UntilEdited: dueAt_ = Time::max(); break;
  }
}

std::optional<api::Condition> RetryBackoff::lastFailure(const Goal& goal) const {
  return failures_ > 0 && goal == goal_ ? std::optional(failure_) : std::nullopt;
}

api::Checked<> RetryBackoff::checkDue(const Goal& goal, Time now) const {
  if (now < dueAt_ && goal == goal_) return std::unexpected(failure_);
  return {};
}

void ResetStreak::note(const std::string& nodeVersion, Time now) {
  if (std::exchange(nodeVersion_, nodeVersion) == nodeVersion) return;
  count_ = now - last_ < kResetWindow ? count_ + 1 : 1;
  last_ = now;
  if (count_ == 1) first_ = last_;
}

bool ResetStreak::persists(Time now) const {
  return count_ >= 3 && last_ - first_ > std::chrono::seconds(15) && now - last_ < kResetWindow;
}

}  // namespace nodefit::plan
