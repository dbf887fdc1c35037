#include "nodefit/plan/node/trial.h"
#include "stepper.h"

/// The steps by which a node that has been given less shows that it still works, or gets its limits back.
namespace nodefit::plan {

using Move = Stepper::Move;

// NOLINTBEGIN(readability-make-member-function-const): the table of phases has one type for them all.

Move Stepper::pingApiServer() {
  if (!isOnTrial(seen_) || !runs()) return SkipPhase{};
  if (!seen_.isControlPlane()) return GoOn{};
  change_.pingedAt = now_.steady;
  timers_.onTrialSince = timers_.onTrialSince.value_or(now_.steady);
  return PingApiServer{};
}

/// Each NodeUnresponsive here has who is silent for its message.
Move Stepper::pingKubelet() {
  if (!seen_.isControlPlane()) return PingKubelet{};
  const Result<>& pong = answers_.apiServer;
  if (failedWith(pong, ErrorKind::Cancelled)) return api::refuse(api::Reason::Progressing, "stopping");
  if (pong || !pong.error().retryable()) {
    timers_.missedPings = 0;
    return PingKubelet{};
  }
  // A single lost answer is no silence.
  constexpr int kMissesThatMeanSilence = 3;
  timers_.silentSince = timers_.silentSince.value_or(change_.pingedAt);
  if (++timers_.missedPings < kMissesThatMeanSilence) return wait("for the API server to answer at its new size");
  return api::refuse(api::Reason::NodeUnresponsive, "the API server");
}

Move Stepper::readUsageIfUnhealthy() {
  if (failedWith(answers_.kubelet, ErrorKind::NotFound)) return SkipPhase{};  // It can have no agent.
  const bool isHealthy = TRY(api::withReason(api::Reason::RuntimeUnavailable, answers_.kubelet)).healthy;
  const bool wasHealthy = seen_.record.trial && seen_.record.trial->kubeletWasHealthy;
  if (!isHealthy && wasHealthy) return ReadUsage{};
  timers_.silentSince.reset();
  return SkipPhase{};
}

Move Stepper::judgeKubelet() {
  if (!limitsToBlame(seen_, answers_.usage).empty()) return api::refuse(api::Reason::NodeUnresponsive, "the node");
  timers_.silentSince.reset();
  return GoOn{};
}

Move Stepper::inspectAfterTrial() {
  constexpr Duration kTrialOfControlPlane = std::chrono::seconds(10);
  if (!seen_.record.trial || !seen_.container) return SkipPhase{};
  if (isOnTrial(seen_) && timers_.onTrialSince) {
    const Time end = *timers_.onTrialSince + kTrialOfControlPlane;
    if (now_.steady < end) return wait("to see that the API server keeps answering", end);
  }
  return inspect();
}

/// An answer counts only if the node still had the limits on trial when it gave it.
Move Stepper::checkTrialWasAsRecorded() {
  const WallTime run = change_.runBeforeInspection;
  // A container that has stopped has shown nothing, which only a restore can do without.
  const bool isProven = run != WallTime() || target_.size == api::Size{};
  const bool isAsTried =
      seen_.container && seen_.run() == run && api::limitsBelow(target_.size.limits, seen_.container->limits).empty();
  if (isProven && isAsTried) return GoOn{};
  return api::refuse(api::Reason::Progressing, "something else has changed the container");
}

/// Whichever step failed, the cause may be that the node has too little to answer.
Move Stepper::ifCauseIsUnknown() {
  const api::Reason reason = change_.failure.value_or(api::Condition{}).reason;
  if (!api::isTransient(reason) || reason == api::Reason::NodeUnresponsive) return SkipPhase{};
  return GoOn{};
}

Move Stepper::inspectSilentNode() {
  if (!change_.failure || change_.failure->reason != api::Reason::NodeUnresponsive) return SkipPhase{};
  return inspect();
}

Move Stepper::readUsageOfSilentNode() {
  TRY(answers_.lastStep);
  if (seen_.run() == change_.runBeforeInspection) return ReadUsage{};
  timers_.silentSince.reset();
  return wait(kForANewProbe);
}

Move Stepper::judgeSilentNode() {
  const std::string who = change_.failure.value_or(api::Condition{}).message;
  const Time since = timers_.silentSince.value_or(change_.startedAt.value_or(now_.steady));
  timers_.silentSince = since;
  const Time deadline = since + kLongestSilence;
  if (hasLimitsOnTrial(seen_) && now_.steady < deadline) {
    return wait(fmt::format("for {} to answer at its new size", who), deadline);
  }
  const api::Condition verdict = judgeSilence(seen_, answers_.usage, who);
  if (verdict.reason != api::Reason::NodeStarved || !seen_.record.trial) return std::unexpected(verdict);
  change_.failure = verdict;
  change_.outcome.failedGoal = seen_.record.trial->goal;
  return TakeBackTrial{{change_.outcome.failedGoal, verdict}};
}

Move Stepper::checkTakenBack() {
  if (answers_.lastStep) return GoOn{};
  return api::refuse(api::Reason::Progressing, "{}", answers_.lastStep.error().message);
}

Move Stepper::inspect() {
  change_.runBeforeInspection = seen_.run();
  return InspectContainer{};
}

// NOLINTEND(readability-make-member-function-const)

}  // namespace nodefit::plan
