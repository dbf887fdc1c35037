#include "reconcile/node_sizer.h"

#include "nodefit/plan/node/kubelet_rules.h"
#include "nodefit/plan/node/labels.h"
#include "nodefit/plan/node/live_resize.h"
#include "nodefit/plan/node/trial.h"
#include "reconcile/container_writes.h"

namespace nodefit::controller {

using api::Checked;
using api::Reason;
using api::withReason;

plan::Outcome NodeSizer::run() {
  const Time started = context_.process.now();
  Checked<plan::Arrival>& result = outcome_.result;
  result = target_.refusal ? std::unexpected(*target_.refusal) : takeSteps();
  context_.turns.with([this](plan::RestartTurns& turns) { turns.restarted(context_.binding.name); });
  context_.sayWaiting("");
  if (result) return outcome_;

  const Reason reason = result.error().reason;
  if (reason != Reason::Waiting && !target_.refusal) memory_.look.reset();
  // Whichever step failed, the cause may be that the node has too little to answer.
  if (api::isTransient(reason) && reason != Reason::NodeUnresponsive && !target_.refusal) {
    const Checked<> answers = checkAnswers();
    if (api::refusedAs(answers, Reason::NodeUnresponsive)) result = std::unexpected(answers.error());
  }
  const bool isSilent = api::refusedAs(result, Reason::NodeUnresponsive) && result.error() != target_.refusal;
  if (isSilent) result = std::unexpected(judgeSilence(result.error().message, started));
  return outcome_;
}

Checked<plan::Arrival> NodeSizer::takeSteps() {
  TRY(raiseFirst());
  const bool hadCachedKubelet = memory_.look && memory_.look->kubelet;
  plan::NodePlan plan = TRY(makePlan());
  const bool wasRecovering = memory_.change.recovery.has_value();
  Checked<> recovered = wasRecovering ? checkRecovered() : Checked<>();
  // A Ready that is news must not rest on an old look. A change of the kubelet brings a new one back.
  const bool isNewlyReady = recovered && !plan.kubelet && !context_.isReady;
  // Nor must a restart, which somebody else may have seen to while it waited for its turn.
  const bool restartHasWaited = hadCachedKubelet && plan.restartsKubelet() && memory_.change.restartDueSince;
  if (restartHasWaited) TRY(takeTurn(plan.restartsNode));
  if (hadCachedKubelet && (isNewlyReady || restartHasWaited) && memory_.look) {
    memory_.look->kubelet.reset();
    plan = TRY(makePlan());
  }
  TRY(carryOut(plan));
  TRY(checkAnswers());
  TRY(checkTrialIsOver());
  TRY(recordArrival(plan));
  plan::Arrival arrival = plan::withHealth(plan::arrivalBy(plan, target_, seen_), seen_, context_.process.wallTime());
  if (!wasRecovering || plan.restartsKubelet()) recovered = checkRecovered();
  if (!recovered) {
    arrival.shortfall = recovered.error();
  } else if (plan.hold.holds() && target_.isToAssignedSize()) {
    TRY(removeStartupTaint());
  }
  return arrival;
}

Checked<> NodeSizer::raiseFirst() {
  const api::Limits raised = plan::limitsToRaiseFirst(target_, seen_);
  if (raised.empty()) return {};
  // A cluster that does not answer is no reason to leave a limit low.
  const plan::ShrinkGuard guard = TRY(plan::guardBeforeRaising(target_, seen_));
  const Checked<plan::Load> load = observeLoad(node_, guard);
  if (!api::refusedAs(load, Reason::ClusterUnreachable)) TRY(guard.check(TRY(load)));
  return resize(raised);
}

Checked<plan::NodePlan> NodeSizer::makePlan() {
  context_.sayWaiting("for a command in the node");
  TRY(observeFromInside(node_, target_.size, memory_));
  context_.sayWaiting("for the API server or the engine");
  if (seen_.node && !target_.size.advertisedCapacity().empty()) {
    TRY(checkMayWrite());
    seen_.policy = TRY(withReason(Reason::ClusterUnreachable, node_.cluster->ensurePolicy(seen_.node->name)));
  }
  return plan::planNode(target_, seen_);
}

Checked<> NodeSizer::carryOut(const plan::NodePlan& plan) {
  TRY(checkFit(plan, plan.lowerNode ? Check::ToBeRepeated : Check::Final));
  const api::Pods pods = plan.restartsKubelet() ? TRY(takeTurn(plan.restartsNode)) : api::Pods();
  TRY(recordIntent(plan));
  if (plan.lowerNode) {
    TRY(writeNode(*plan.lowerNode));
    TRY(checkFit(plan));
  }
  const api::KubeletState planned = seen_.kubelet;
  if (plan.lowerPodView) TRY(changeKubelet(*plan.lowerPodView));
  if (!plan.resize.empty()) TRY(resize(plan.resize));
  if (plan.kubelet) {
    TRY(checkAnswers());
    TRY(plan.kubelet->restart ? restartKubelet(plan, *plan.kubelet, pods) : changeKubelet(*plan.kubelet));
    TRY(plan::checkTookEffect(seen_));
    if (!plan.kubelet->restart) TRY(plan::checkSameStart(planned, seen_));
  }
  // Our mark is on the Node for as long as a label or a taint of ours is.
  if (plan.finishNode.mark.empty()) TRY(writeLabels(plan));
  TRY(writeNode(plan.finishNode));
  return writeLabels(plan);
}

Checked<> NodeSizer::writeLabels(const plan::NodePlan& plan) {
  const NodePointer latest = seen_.node ? node_.cluster->node(seen_.node->name) : nullptr;
  const auto labelling = latest ? plan::labellingFor(target_.size, *latest) : std::nullopt;
  if (!labelling) return {};
  if (!plan.guard.evictingTaints.empty()) TRY(checkFit(plan));
  TRY(checkMayWrite());
  const NodePointer written = TRY(withReason(Reason::ClusterUnreachable, node_.cluster->relabel(*latest, *labelling)));
  seen_.node = *written;
  if (!plan::labellingFor(target_.size, *written)) return {};
  return api::refuse(
      Reason::CapacityNotHeld,
      "the API server stored other labels or taints than those written; look for a policy or webhook on nodes");
}

Checked<> NodeSizer::checkFit(const plan::NodePlan& plan, Check check) {
  const plan::Load load = TRY(observeLoad(node_, plan.guard, check));
  Checked<> fits = plan.guard.check(load);
  // A pod may have landed just before the Node was lowered, by this pass or by one that was cut short.
  if (const auto room = fits ? std::nullopt : plan::roomForPods(seen_, load.pods)) TRY(writeNode(*room));
  return fits;
}

Checked<api::Pods> NodeSizer::takeTurn(bool restartsNode) {
  if (!seen_.node) return {};
  api::Pods pods = TRY(withReason(Reason::ClusterUnreachable, node_.cluster->pods(seen_.node->name)));
  const Time now = context_.process.now();
  const Time dueSince = memory_.change.restartDueSince.value_or(now);
  memory_.change.restartDueSince = dueSince;
  const plan::DueRestart restart{target_.purpose, restartsNode, std::chrono::duration_cast<Duration>(now - dueSince)};
  TRY(plan::checkPodsStayReady(restart, *seen_.node, pods, context_.process.wallTime()));
  TRY(context_.turns.with([&](plan::RestartTurns& turns) {
    return turns.take(context_.binding.name, plan::disturbedByRestart(node_.cluster->id(), *seen_.node, pods,
                                                                      restartsNode, context_.process.wallTime()));
  }));
  return pods;
}

Checked<> NodeSizer::checkMayWrite() const {
  if (context_.mayWrite()) return {};
  return api::refuse(Reason::Progressing, "the Lease is no longer ours");
}

/// The container's record never lists less than the binding, so it is written first here, and last on arrival.
Checked<> NodeSizer::recordIntent(const plan::NodePlan& plan) {
  TRY(checkMayWrite());
  api::Record record = plan::recordFor(target_, plan.originalsBefore, context_.binding);
  record.trial = seen_.record.trial;
  if (std::optional<api::Trial> trial = plan::trialFor(target_, seen_, plan.resize)) {
    // A kubelet that is down already cannot be held against the size.
    if (!plan::isOnTrial(seen_)) {
      trial->kubeletWasHealthy = node_.container->pingKubelet().value_or(api::KubeletPulse{}).healthy;
    }
    record.trial = std::move(trial);
  }
  // A restore begins no record. It may be repeating itself for a binding that has gone, and nothing would remove that.
  const bool isRestored = target_.purpose == plan::Purpose::Restore && seen_.record.empty();
  if (!isRestored) TRY(storeRecord(node_, record, memory_));
  return listOriginals(plan.originalsBefore);
}

Checked<> NodeSizer::recordArrival(const plan::NodePlan& plan) {
  TRY(checkMayWrite());
  TRY(listOriginals(plan.originalsAfter));
  return storeRecord(node_, plan::recordFor(target_, plan.originalsAfter, context_.binding), memory_);
}

Checked<> NodeSizer::listOriginals(const api::Originals& originals) {
  // A restore leaves them in the binding until that goes, so that it can always be repeated.
  if (target_.purpose != plan::Purpose::Restore) TRY(context_.listOriginals(originals));
  seen_.originals = originals;
  return {};
}

Checked<> NodeSizer::writeNode(const plan::NodeUpdate& update) {
  if (!seen_.node) return {};
  // A kubelet that has just restarted may have reported already.
  const NodePointer latest = node_.cluster->node(seen_.node->name);
  if (!latest || latest->state.uid != seen_.node->state.uid) {
    return api::refuse(Reason::Progressing, "the Node has been deleted");
  }
  if (latest->state.mark == seen_.node->state.mark) seen_.node = *latest;
  if (update.isShownBy(*seen_.node)) return {};

  TRY(checkMayWrite());
  seen_.node = *TRY(withReason(Reason::ClusterUnreachable, node_.cluster->write(*seen_.node, update)));
  if (update.mark.empty() || update.isShownBy(*seen_.node)) return {};
  return api::refuse(
      Reason::CapacityNotHeld,
      "the API server stored other figures than those written; look for another policy or webhook on nodes/status");
}

Checked<> NodeSizer::resize(const api::Limits& changes) {
  TRY(checkMayWrite());
  TRY(setLimits(node_, changes));
  outcome_.resized = changes.orElse(outcome_.resized);
  return {};
}

Checked<> NodeSizer::changeKubelet(api::KubeletChange change) {
  TRY(checkMayWrite());
  TRY(plan::checkSameRun(seen_, memory_));
  change.onTrial = plan::isOnTrial(seen_);
  seen_.kubelet = TRY(node_.container->changeKubelet(change));
  seen_.kubelet.restartedAgo.reset();
  if (memory_.look) memory_.look->kubelet = seen_.kubelet;
  if (seen_.run() != WallTime()) return {};
  // Only files change in a stopped container, which is too late if it has started meanwhile.
  TRY(inspectAgain(node_));
  return plan::checkSameRun(seen_, memory_);
}

Checked<> NodeSizer::restartKubelet(const plan::NodePlan& plan, const api::KubeletChange& change,
                                    const api::Pods& pods) {
  TRY(writeNode(plan::updateBeforeRestart(plan, seen_.owner, pods)));
  plan::ChangeTimers& timers = memory_.change;
  const Time now = context_.process.now();
  if (seen_.node) timers.recovery = plan::beginRecovery(pods, now, plan.restartsNode, context_.process.wallTime());
  // The API server goes down with such a node, and the Lease cannot be renewed until it is back.
  if (plan.restartsNode && seen_.isControlPlane()) timers.onTrialSince = now;
  context_.sayWaiting(plan.restartsNode ? kForNodeRestart : kForKubeletRestart);
  TRY(changeKubelet(change));
  if (timers.recovery) timers.recovery->restartedAt = context_.process.now();
  (plan.restartsNode ? outcome_.restartedNode : outcome_.restartedKubelet) = true;
  return plan.restartsNode ? inspectAgain(node_) : Checked<>();
}

/// A node that has been given less must show that it still works. The refusal names who is silent.
Checked<> NodeSizer::checkAnswers() {
  if (!plan::isOnTrial(seen_) || seen_.run() == WallTime()) return {};
  const bool kubeletWasHealthy = seen_.record.trial.value_or(api::Trial{}).kubeletWasHealthy;
  if (seen_.isControlPlane()) TRY(checkApiServerAnswers());
  const Result<api::KubeletPulse> pulse = node_.container->pingKubelet();
  if (failedWith(pulse, ErrorKind::NotFound)) return {};  // It can have no agent.
  const bool isHealthy = TRY(withReason(Reason::RuntimeUnavailable, pulse)).healthy;
  const bool mayStarve = !isHealthy && kubeletWasHealthy && !plan::limitsToBlame(seen_, usageIfKnown()).empty();
  if (mayStarve) return api::refuse(Reason::NodeUnresponsive, "the node");
  memory_.change.silentSince.reset();
  return {};
}

api::Limits NodeSizer::usageIfKnown() const { return node_.container->usage({}).value_or(api::Usage{}).node; }

Checked<> NodeSizer::checkApiServerAnswers() {
  const Time askedAt = context_.process.now();
  memory_.change.onTrialSince = memory_.change.onTrialSince.value_or(askedAt);
  const Result<> pong = node_.cluster->ping();
  if (failedWith(pong, ErrorKind::Cancelled)) return api::refuse(Reason::Progressing, "stopping");
  return plan::notePing(memory_.change, askedAt, pong || !pong.error().retryable());
}

/// An answer counts only if the node still had the limits on trial when it gave it.
Checked<> NodeSizer::checkTrialIsOver() {
  if (!seen_.record.trial || !node_.container) return {};
  if (plan::isOnTrial(seen_)) TRY(plan::checkTrialIsOver(memory_.change, context_.process.now()));
  const WallTime run = seen_.run();
  TRY(inspectAgain(node_));
  // A container that has stopped has shown nothing, which only a restore can do without.
  const bool isProven = run != WallTime() || target_.size == api::Size{};
  const bool isAsTried = seen_.container && isProven && seen_.run() == run &&
                         api::limitsBelow(target_.size.limits, seen_.container->limits).empty();
  return isAsTried ? Checked<>() : api::refuse(Reason::Progressing, "something else has changed the container");
}

api::Condition NodeSizer::judgeSilence(std::string_view who, Time since) {
  std::optional<Time>& silentSince = memory_.change.silentSince;
  const WallTime run = seen_.run();
  if (const Checked<> inspected = inspectAgain(node_); !inspected) return inspected.error();
  if (seen_.run() != run) {
    silentSince.reset();
    return {Reason::Waiting, "for the container, which has just started or stopped"};
  }
  silentSince = silentSince.value_or(since);
  const auto silence = std::chrono::duration_cast<Duration>(context_.process.now() - *silentSince);
  api::Condition verdict = plan::judgeSilence(seen_, usageIfKnown(), silence, who);
  if (verdict.reason != Reason::NodeStarved || !seen_.record.trial) return verdict;
  outcome_.failedGoal = seen_.record.trial->goal;
  const Checked<> takenBack = takeBackTrial(node_, api::Failure{outcome_.failedGoal, verdict});
  return takenBack ? verdict : api::Condition{Reason::Progressing, takenBack.error().message};
}

Checked<> NodeSizer::checkRecovered() {
  const Time now = context_.process.now();
  std::optional<plan::Recovery>& recovery = memory_.change.recovery;
  if (!recovery && target_.purpose == plan::Purpose::Resize) recovery = plan::resumeRecovery(seen_.kubelet, now);
  if (!recovery || !seen_.node || !node_.container) return {};
  const api::Pods pods = TRY(withReason(Reason::ClusterUnreachable, node_.cluster->pods(seen_.node->name)));
  const bool asks = !recovery->servedAt && !pods.empty();
  const api::KubeletPulse pulse =
      asks ? node_.container->pingKubelet().value_or(api::KubeletPulse{}) : api::KubeletPulse{};
  TRY(plan::checkRecovered(*recovery, *seen_.node, pods, pulse.hasReadPods, now));
  recovery.reset();
  return {};
}

Checked<> NodeSizer::removeStartupTaint() {
  if (!seen_.node || !seen_.node->state.unsizedTaint) return {};
  TRY(checkMayWrite());
  return withReason(Reason::ClusterUnreachable, node_.cluster->removeUnsizedTaint(seen_.node->name));
}

}  // namespace nodefit::controller
