#include "nodefit/plan/node/conclusion.h"

#include <algorithm>

#include "nodefit/plan/node/health.h"
#include "nodefit/plan/node/support.h"

namespace nodefit::plan {
namespace {

using api::Condition;

constexpr Duration kResyncPeriod = std::chrono::minutes(5);
constexpr Duration kSlowPeriod = std::chrono::seconds(30);
constexpr Duration kDriftPollPeriod = std::chrono::seconds(10);
constexpr Duration kPollPeriod{250};
/// Whoever changed a limit may be `nodefit restore`, which goes on to take our files away.
constexpr Duration kSecondProbeDelay = std::chrono::seconds(15);
constexpr Duration kKubeletStartPollPeriod = std::chrono::seconds(5);

void addEvents(const Outcome& outcome, Conclusion& conclusion) {
  if (outcome.restartedKubelet && outcome.target.purpose != Purpose::Restore) {
    conclusion.events.push_back({false, "KubeletRestarted", "restarted the kubelet to show it the node's size"});
  }
  if (outcome.restartedNode) {
    conclusion.events.push_back({false, "NodeRestarted", "restarted the node, as kubelet.sync allows"});
  }
  if (outcome.target.purpose == Purpose::Repair && !outcome.resized.empty()) {
    conclusion.repairedDrift = true;
    conclusion.events.push_back({false, "DriftRepaired", "put back " + outcome.resized.text()});
  }
}

/// The failure of the assigned size, with what came of the way back.
Condition conditionAfterRollBack(const api::Failure& failure, const Outcome& rollBack) {
  const auto& [reason, message] = failure.cause;
  const std::string previous = fmt::format("{}; its previous size ({})", message, rollBack.target.size.text());
  Condition back = rollBack.condition();
  if (api::isInProgress(back.reason)) return back;
  if (rollBack.refusal() != nullptr) {
    return {reason, fmt::format("{} could not be put back: {}", previous, back.message)};
  }
  const bool wasUndone = api::meaningOf(reason).holdOff > api::HoldOff::Seconds;
  return {reason, wasUndone ? previous + " is back" : message};
}

void concludeRollBack(const api::Failure& failure, const Outcome& outcome, ReconcileState& state, Time now,
                      Conclusion& conclusion) {
  if (outcome.arrival() != nullptr) {
    state.rollBack = {};
  } else if (!outcome.target.refusal && api::isFault(outcome.condition().reason)) {
    state.rollBack.noteFailure({outcome.target.goal(), outcome.condition()});
    state.rollBack.noteReported(now);
  }
  conclusion.condition = conditionAfterRollBack(failure, outcome);
  if (!api::isInProgress(conclusion.condition.reason)) state.attempt.noteReported(now);
}

/// A restore is rolled back only for the sake of its Node's pods, and the Node is not read while its container
/// restarts. So the pass that sees such a restart fail has the restore as its target again.
bool isFailureOfEarlierRollBack(const Outcome& outcome) {
  const Target& target = outcome.target;
  return outcome.failedGoal.size == target.previous && target.size != target.previous;
}

void concludeFailure(const Outcome& outcome, ReconcileState& state, Time now, Conclusion& conclusion) {
  const Condition failure = outcome.condition();
  conclusion.condition = failure;
  if (failure == outcome.target.refusal) {
    state.attempt.noteReported(now);
  } else if (failure.reason == api::Reason::KubeletSyncFailed && isFailureOfEarlierRollBack(outcome)) {
    state.rollBack.noteFailure({outcome.failedGoal, failure});
    state.rollBack.noteReported(now);
    conclusion.condition.reason = api::Reason::Progressing;
  } else if (api::isFault(failure.reason)) {
    // The next pass chooses its target with this in mind, and reports it once the node has a whole size again.
    state.attempt.noteFailure({outcome.failedGoal, failure});
    const bool isStillSilent = failure.reason == api::Reason::ClusterUnreachable && state.change.missedPings > 0;
    if (!isStillSilent) state.change.silentSince.reset();
    conclusion.blockedShrink = failure.reason == api::Reason::ShrinkBlocked;
    conclusion.condition.reason = api::Reason::Progressing;
  }
}

void concludeArrival(const Outcome& outcome, ReconcileState& state, Time now, Conclusion& conclusion) {
  const api::BindingStatus before = conclusion.status;
  if (outcome.target.purpose != Purpose::Restore) conclusion.status.applied = outcome.target.size;
  conclusion.status.heldBy = outcome.arrival()->hold.text();
  if (conclusion.status != before) state.resets = {};
  state.attempt = {};
  state.rollBack = {};
  conclusion.condition = outcome.condition();
  if (api::isReady(conclusion.condition.reason) && state.resets.persists(now)) {
    conclusion.condition = {
        api::Reason::CapacityNotHeld,
        "something keeps resetting the Node's capacity; look for a device plugin with the same resource"};
  }
}

void concludeOutcome(const api::Binding& binding, const Outcome& outcome, ReconcileState& state, Time now,
                     Conclusion& conclusion) {
  addEvents(outcome, conclusion);
  // A trial that is found starved on the way back is the failure of the size that was tried.
  const bool hasStarved = outcome.condition().reason == api::Reason::NodeStarved;
  if (outcome.target.failure && !hasStarved) {
    concludeRollBack(*outcome.target.failure, outcome, state, now, conclusion);
  } else if (outcome.arrival() != nullptr) {
    concludeArrival(outcome, state, now, conclusion);
  } else if (outcome.refusal() != nullptr) {
    concludeFailure(outcome, state, now, conclusion);
  } else {
    conclusion.condition = outcome.condition();
  }
  const bool restores = binding.meta.deletedAt || binding.assignment.size == api::Size{};
  const bool hasArrived = outcome.arrival() != nullptr && !outcome.target.failure;
  if (restores && !hasArrived && api::isFault(conclusion.condition.reason)) {
    conclusion.condition.message.insert(0, "it cannot be restored yet: ");
  }
}

/// A node gets a new machine ID at each start, and its Node has the old one until the kubelet can report again.
Condition conditionOfObstacle(const Condition& obstacle, const ReconcileState& state, Time now) {
  const std::optional<Recovery>& recovery = state.change.recovery;
  const bool hasJustRestarted =
      recovery && recovery->ofWholeNode && now - recovery->restartedAt < std::chrono::minutes(2);
  if (obstacle.reason != api::Reason::ContainerNotFound || !hasJustRestarted) return obstacle;
  return Wait{"for its Node to report again"}.condition();
}

std::optional<Duration> nextRequeue(const Conclusion& conclusion, const Report& report, const ReconcileState& state,
                                    Time now) {
  const bool polls = report.container && !report.container->announcesUpdates;
  Duration longest = polls ? kDriftPollPeriod : kResyncPeriod;
  if (conclusion.repairedDrift) longest = std::min(longest, kSecondProbeDelay);
  if (const Arrival* arrival = report.arrival()) longest = std::min(longest, arrival->requeueAfter.value_or(longest));
  const Wait* wait = report.outcome ? std::get_if<Wait>(&report.outcome->ending) : nullptr;
  const Time nextPoll = now + kPollPeriod;
  const Time endOfWait =
      std::clamp(wait != nullptr ? wait->deadline.value_or(nextPoll) : nextPoll, now + Duration(1), nextPoll);
  // A failure is tried again when its wait is over, but no sooner than this.
  const Time slowly = now + std::min(longest, kSlowPeriod);
  const auto untilDue = [&](const Retry& retry) {
    return std::chrono::ceil<Duration>(std::clamp(retry.dueAt().value_or(slowly), nextPoll, slowly) - now);
  };
  switch (api::meaningOf(conclusion.condition.reason).recheck) {
    case api::Recheck::Backoff: return std::nullopt;
    case api::Recheck::Poll: return std::chrono::ceil<Duration>(endOfWait - now);
    case api::Recheck::AfterHoldOff: return std::min(untilDue(state.attempt), untilDue(state.rollBack));
    case api::Recheck::Slowly: return untilDue(state.rollBack);
    case api::Recheck::Resync: break;
  }
  return longest;
}

void forgetWhatIsOver(const Conclusion& conclusion, const Report& report, ReconcileState& state, Time now) {
  const api::Reason reason = conclusion.condition.reason;
  if (state.probe && conclusion.repairedDrift) state.probe->expiry = now + (kSecondProbeDelay / 2);
  // No event says that a kubelet has come up, or that the user has fixed the node.
  const bool awaitsKubelet = report.arrival() != nullptr && report.arrival()->requeueAfter;
  if (report.obstacle || awaitsKubelet || api::isFault(reason)) state.probe.reset();
  if (state.probe && state.probe->kubelet) state.probe->kubelet->restartedAgo.reset();
  const bool rollBackGoesOn = report.outcome && report.outcome->target.failure && report.arrival() == nullptr &&
                              api::isTransient(report.outcome->condition().reason);
  if (!api::isInProgress(reason) && !api::isTransient(reason) && !rollBackGoesOn) state.change = {};
}

}  // namespace

Arrival arrivalBy(const NodePlan& plan, const Target& target, const Observation& seen) {
  Arrival arrival{plan.hold, plan.notes};
  if (!plan.hold.holds()) {
    arrival.shortfall = notHeld(target.size, seen);
  } else if (seen.container && seen.container->isOfMinikube && !plan.awaitingRestart.empty()) {
    arrival.shortfall = {api::Reason::RestartRequired, kKeepsDiskOnMinikube};
  } else if (!plan.awaitingRestart.empty()) {
    arrival.shortfall = {api::Reason::RestartRequired,
                         fmt::format("the limits are in place, but k3s takes {} only when its node starts; stop and "
                                     "start the node with k3d, or set kubelet.sync: AllowNodeRestart (--allow-restart)",
                                     join(plan.awaitingRestart, " and "))};
  }
  return arrival;
}

Arrival withHealth(Arrival arrival, const Observation& seen, WallTime now) {
  const api::KubeletState& kubelet = seen.kubelet;
  const bool kubeletIsDown = seen.container && seen.container->running && !kubelet.settings.empty() && !kubelet.healthy;
  const bool nodeIsDown = seen.node && seen.node->state.notReadySince && !wasNotReadyBefore(seen);
  // Every new Node is not Ready for a few seconds.
  const bool hasLasted = seen.node && seen.node->state.notReadySince < now - kGraceOfANewNode;
  if (wasNotReadyBefore(seen) && hasLasted) {
    arrival.notes.emplace_back("its Node was not Ready before, and still is not; see `kubectl describe node`");
  }
  if (kubeletIsDown || nodeIsDown || !hasReportedSinceStart(seen)) arrival.requeueAfter = kKubeletStartPollPeriod;
  if (!arrival.shortfall) arrival.shortfall = troubleWithHealth(seen, now);
  return arrival;
}

Condition conditionOf(const Ending& ending, const api::Size& size) {
  if (const auto* wait = std::get_if<Wait>(&ending)) return wait->condition();
  if (const auto* refusal = std::get_if<Condition>(&ending)) return *refusal;
  const auto& arrival = std::get<Arrival>(ending);
  std::string message = size.text();
  for (const std::string& note : arrival.notes) message += "; note: " + note;
  return arrival.shortfall.value_or(Condition{api::Reason::Sized, message});
}

bool wasReset(const api::Node& node) {
  return !NodeUpdate{node.state.mark, api::resourcesOfMark(node.state.mark)}.isShownBy(node);
}

api::Checked<> checkResized(const Observation& seen, const api::Limits& before, const api::Limits& changes,
                            const Result<>& answer) {
  api::Limits lowered = api::limitsBelow(changes, before);
  lowered.pids.reset();
  if (failedWith(answer, ErrorKind::Failed) && !lowered.empty() && seen.host.cgroupVersion == 1) {
    return api::refuse(api::Reason::ShrinkBlocked,
                       "the engine refused {}: cgroup v1 allows no limit below the memory in use or a pod's CPU limit; "
                       "stop some pods, or raise the size",
                       changes.text());
  }
  const bool canNever = failedWith(answer, ErrorKind::Invalid);
  return api::withReason(canNever ? api::Reason::Unsupported : api::Reason::RuntimeUnavailable, answer);
}

api::Checked<> checkReadBack(const ObservedContainer& container, const api::Limits& changes) {
  if (!container.limitsKnown) return api::refuse(api::Reason::NodeUnresponsive, "the node");
  const api::Limits unmet = api::unmetLimits(changes, container.limits);
  if (unmet.empty()) return {};
  return api::refuse(api::Reason::RuntimeUnavailable, "the engine accepted {}, but reads back {}; see `nodefit doctor`",
                     unmet.text(), container.limits.alsoIn(unmet).text());
}

Conclusion conclude(const api::Binding& binding, const Report& report, ReconcileState& state, Time now) {
  Conclusion conclusion{.status = binding.status};
  if (report.container) conclusion.status.container = report.container->name;
  if (report.container && report.node) {
    conclusion.status.identity =
        api::identityOf(report.container->name, report.container->startedAt, report.node->state.machineId);
  }
  if (report.outcome) concludeOutcome(binding, *report.outcome, state, now, conclusion);
  if (report.obstacle) conclusion.condition = conditionOfObstacle(*report.obstacle, state, now);
  const bool hasArrived = report.outcome && report.arrival() != nullptr && !report.outcome->target.failure;
  const bool isAtRest =
      hasArrived && !api::isInProgress(conclusion.condition.reason) && !api::isTransient(conclusion.condition.reason);
  conclusion.restored = binding.meta.deletedAt && !report.obstacle && (!report.outcome || isAtRest);
  conclusion.requeueAfter = nextRequeue(conclusion, report, state, now);
  forgetWhatIsOver(conclusion, report, state, now);

  const Condition& condition = conclusion.condition;
  if (conclusion.restored && report.leftMarked) {
    conclusion.events.push_back({true, "NodeLeftMarked", leftMarkedAdvice(binding.assignment.nodeName)});
  } else if (conclusion.restored && report.outcome) {
    const bool isWhole = api::isReady(condition.reason);
    conclusion.events.push_back({!isWhole, "Restored", isWhole ? "the node is as it was found" : condition.message});
  } else if (api::isFault(condition.reason) && condition != binding.conditions.ready) {
    conclusion.events.push_back({true, std::string(api::nameOf(condition.reason)), condition.message});
  }
  return conclusion;
}

std::string leftMarkedAdvice(const std::string& nodeName) {
  return fmt::format("its cluster is out of reach; if it returns, run `kubectl annotate node {} {}-` there", nodeName,
                     api::kMarkAnnotation);
}

}  // namespace nodefit::plan
