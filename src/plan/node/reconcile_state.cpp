#include "nodefit/plan/node/reconcile_state.h"

namespace nodefit::plan {
namespace {

constexpr Duration kResetWindow = std::chrono::seconds(25);

}  // namespace

void Retry::noteFailure(const api::Failure& failure) {
  if (!lastFailure(failure.goal)) *this = {};
  failure_ = failure;
  ++failures_;
  dueAt_.reset();
}

void Retry::noteReported(Time now) {
  if (!failure_ || dueAt_) return;
  switch (api::meaningOf(failure_->cause.reason).holdOff) {
    case api::HoldOff::None: dueAt_ = now; break;
    case api::HoldOff::Seconds: dueAt_ = now + backoff_.next(); break;
    case api::HoldOff::Minutes: dueAt_ = now + std::chrono::minutes(10); break;
    case api::HoldOff::UntilEdited: dueAt_ = Time::max(); break;
  }
}

std::optional<api::Condition> Retry::lastFailure(const api::Goal& goal) const {
  return failure_ && failure_->isOf(goal) ? std::optional(failure_->cause) : std::nullopt;
}

std::optional<api::Condition> Retry::standingFailure(const api::Goal& goal, Time now) const {
  return now < dueAt_.value_or(Time::max()) ? lastFailure(goal) : std::nullopt;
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
