#include "nodefit/plan/conclusion.h"

#include <algorithm>

#include "nodefit/plan/support.h"

namespace nodefit::plan {
namespace {

using api::Condition;

constexpr Duration kResyncPeriod = std::chrono::minutes(5);
constexpr Duration kSlowPeriod = std::chrono::seconds(30);
constexpr Duration kDriftPollPeriod = std::chrono::seconds(10);
constexpr Duration kPollPeriod{250};
/// Whoever changed a limit may be `nodefit restore`, which goes on to take our files away.
constexpr Duration kSecondLookDelay = std::chrono::seconds(15);
constexpr Duration kKubeletStartPollPeriod = std::chrono::seconds(5);

/// A synced kubelet that is not up yet may come up without its size, and no event will say so.
bool awaitsKubelet(const NodeHistory& history) {
  return history.kubelet && !history.kubelet->healthy && !history.kubelet->settings.empty();
}

void remember(const Outcome& outcome, RetryBackoff& backoff, Time now) {
  if (outcome.result) {
    backoff = {};
    return;
  }
  const Condition& failure = outcome.result.error();
  const bool isNews = !outcome.course.refusal || !backoff.lastFailure(outcome.course.goal());
  if (isNews && api::isFault(failure.reason)) backoff.note(outcome.course.goal(), failure, now);
}

Condition conditionOnFailure(const Outcome& attempt, const std::optional<Outcome>& rollBack) {
  Condition failure = attempt.result.error();
  if (attempt.course.purpose == Purpose::Restore && api::isFault(failure.reason)) {
    failure.message.insert(0, "it cannot be restored yet: ");
  }
  if (!rollBack) return failure;
  constexpr std::string_view kOfTheWayBack = "; its previous size ";
  // A reason that stands until the profile is edited comes back from the status, with its last ending.
  failure.message.resize(std::min(failure.message.size(), failure.message.find(kOfTheWayBack)));
  const std::string previous = fmt::format("{}({})", kOfTheWayBack, rollBack->course.size.text());
  if (rollBack->result) {
    const bool wasUndone = api::meaningOf(failure.reason).holdOff > api::HoldOff::Seconds;
    return {failure.reason, failure.message + (wasUndone ? previous + " is back" : "")};
  }
  const Condition& second = rollBack->result.error();
  if (api::isInProgress(second.reason)) return second;
  return {failure.reason, fmt::format("{}{} could not be put back: {}", failure.message, previous, second.message)};
}

void addEvents(const Outcome& outcome, Conclusion& conclusion) {
  if (outcome.restartedKubelet && outcome.course.purpose != Purpose::Restore) {
    conclusion.events.push_back({false, "KubeletRestarted", "restarted the kubelet to show it the node's size"});
  }
  if (outcome.restartedNode) {
    conclusion.events.push_back({false, "NodeRestarted", "restarted the node, as kubelet.sync allows"});
  }
  if (outcome.course.purpose == Purpose::Repair && !outcome.resized.empty()) {
    conclusion.repairedDrift = true;
    conclusion.events.push_back({false, "DriftRepaired", "put back " + outcome.resized.text()});
  }
}

std::optional<Duration> nextLook(const Conclusion& conclusion, const Report& report, const NodeHistory& history,
                                 Time now) {
  const bool rollBackFailed = report.rollBack && !report.rollBack->result;
  if (rollBackFailed && api::isTransient(report.rollBack->result.error().reason)) return std::nullopt;
  const bool polls = report.container && !report.container->announcesUpdates;
  const Duration longest = polls ? kDriftPollPeriod : kResyncPeriod;
  const Duration slowly = std::min(longest, kSlowPeriod);
  const Time dueAt = std::clamp(history.attempts.dueAt(), now + kPollPeriod, now + slowly);
  const Duration untilDue = std::chrono::ceil<Duration>(dueAt - now);
  const bool wasHeldOff = report.attempt && report.attempt->course.refusal && history.attempts.dueAt() > now;
  switch (api::meaningOf(conclusion.condition.reason).recheck) {
    case api::Recheck::Backoff: return std::nullopt;
    case api::Recheck::Poll: return kPollPeriod;
    case api::Recheck::AfterHoldOff: return untilDue;
    case api::Recheck::Slowly: return wasHeldOff ? untilDue : slowly;
    case api::Recheck::Resync: break;
  }
  if (awaitsKubelet(history)) return kKubeletStartPollPeriod;
  return conclusion.repairedDrift ? std::min(longest, kSecondLookDelay) : longest;
}

void concludeAttempt(const Outcome& attempt, const Report& report, NodeHistory& history, Time now,
                     Conclusion& conclusion) {
  remember(attempt, history.attempts, now);
  addEvents(attempt, conclusion);
  if (report.rollBack) {
    remember(*report.rollBack, history.rollBacks, now);
    addEvents(*report.rollBack, conclusion);
  }
  if (!attempt.result) {
    conclusion.condition = conditionOnFailure(attempt, report.rollBack);
    conclusion.blockedShrink = api::refusedAs(attempt.result, api::Reason::ShrinkBlocked) && !attempt.course.refusal;
    return;
  }
  const api::BindingStatus before = conclusion.status;
  conclusion.status.applied = attempt.course.size;
  conclusion.status.heldBy = attempt.result->hold.text();
  if (conclusion.status != before) history.resets = {};
  history.rollBacks = {};
  conclusion.condition = conditionOnArrival(attempt.course.size, *attempt.result);
  if (api::isReady(conclusion.condition.reason) && history.resets.persists(now)) {
    conclusion.condition = {
        api::Reason::CapacityNotHeld,
        "something keeps resetting the Node's figures; look for a device plugin with the same resource"};
  }
}

/// What a change left open is kept only for as long as that change may still be under way.
void forgetWhatIsOver(const Conclusion& conclusion, const Report& report, NodeHistory& history, Time now) {
  if (conclusion.repairedDrift) history.kubeletExpiry = now + (kSecondLookDelay / 2);
  history.copyInDoubt |= history.kubelet && now + kSecondLookDelay > history.kubeletExpiry;
  const api::Reason reason = conclusion.condition.reason;
  const bool awaitsUser = reason == api::Reason::KubeletConflict || reason == api::Reason::KubeletSyncFailed;
  // No event says that a kubelet has come up, or that the user has mended the node.
  if (awaitsKubelet(history) || awaitsUser) history.kubelet.reset();
  const bool rollBackGoesOn = report.rollBack && !conclusion.lookAgainIn;
  if (api::isInProgress(reason) || api::isTransient(reason) || rollBackGoesOn) return;
  history.waitingSince.reset();
  history.recovery.reset();
  history.onTrialSince.reset();
  history.answeredAt.reset();
}

}  // namespace

Arrival arrivalBy(const NodePlan& plan, const Course& course, const Observation& seen) {
  Arrival arrival{plan.hold, plan.notes};
  if (!plan.hold.holds()) {
    arrival.shortfall = notHeld(course.size, seen);
  } else if (!plan.awaitingRestart.empty()) {
    arrival.shortfall = {api::Reason::RestartRequired,
                         fmt::format("the limits are in place, but k3s takes {} only when its node starts; stop and "
                                     "start the node with k3d, or set kubelet.sync: AllowNodeRestart (--allow-restart)",
                                     join(plan.awaitingRestart, " and "))};
  }
  return arrival;
}

Condition conditionOnArrival(const api::Size& size, const Arrival& arrival) {
  std::string message = size.text();
  for (const std::string& note : arrival.notes) message += "; note: " + note;
  return arrival.shortfall.value_or(Condition{api::Reason::Sized, message});
}

bool noteReset(const Observation& seen, NodeHistory& history, Time now) {
  if (!seen.node) return false;
  const std::string& mark = seen.node->state.mark;
  if (NodeTarget{mark, api::figuresOfMark(mark)}.isShownBy(*seen.node)) return false;
  history.resets.note(seen.node->resourceVersion, now);
  history.kubelet.reset();
  return true;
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
  if (!container.limitsKnown) return api::refuse(api::Reason::NodeStarved, "the node");
  const api::Limits unmet = api::unmetLimits(changes, container.limits);
  if (unmet.empty()) return {};
  return api::refuse(api::Reason::RuntimeUnavailable, "the engine accepted {}, but reads back {}; see `nodefit doctor`",
                     unmet.text(), container.limits.alsoIn(unmet).text());
}

Conclusion conclude(const api::Binding& binding, const Report& report, NodeHistory& history, Time now) {
  Conclusion conclusion{.status = binding.status};
  if (report.container) conclusion.status.container = report.container->name;
  if (report.attempt) concludeAttempt(*report.attempt, report, history, now, conclusion);
  if (report.obstacle) {
    conclusion.condition = *report.obstacle;
    conclusion.status.applied = binding.status.applied;
  }
  conclusion.restored = binding.meta.deletedAt && !report.obstacle && (!report.attempt || report.attempt->result);
  conclusion.lookAgainIn = nextLook(conclusion, report, history, now);
  forgetWhatIsOver(conclusion, report, history, now);

  const Condition& condition = conclusion.condition;
  if (conclusion.restored && report.leftMarked) {
    conclusion.events.push_back({true, "NodeLeftMarked", leftMarkedAdvice(binding.assignment.nodeName)});
  } else if (conclusion.restored && report.attempt) {
    std::string note = "the node is as it was found";
    if (report.attempt->result->shortfall) note += ", but its kubelet keeps its size until the node restarts";
    conclusion.events.push_back({false, "Restored", note});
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
