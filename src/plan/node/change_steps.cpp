#include "nodefit/plan/node/kubelet_rules.h"
#include "nodefit/plan/node/labels.h"
#include "nodefit/plan/node/live_resize.h"
#include "nodefit/plan/node/restart.h"
#include "nodefit/plan/node/support.h"
#include "nodefit/plan/node/trial.h"
#include "stepper.h"

/// The steps that carry a plan out.
namespace nodefit::plan {

using Move = Stepper::Move;

Move Stepper::checkTarget() {
  if (target_.refusal) return Ending(*target_.refusal);
  return GoOn{};
}

Move Stepper::readLoadBeforeRaising() {
  if (limitsToRaiseFirst(target_, seen_).empty()) return SkipPhase{};
  return ReadLoad{TRY(guardBeforeRaising(target_, seen_))};
}

Move Stepper::raiseLimits() {
  // A cluster that does not answer is no reason to leave a limit low.
  if (!api::refusedAs(answers_.load, api::Reason::ClusterUnreachable)) {
    const ShrinkGuard guard = TRY(guardBeforeRaising(target_, seen_));
    TRY(guard.check(TRY(answers_.load)));
  }
  return SetLimits{limitsToRaiseFirst(target_, seen_)};
}

Move Stepper::probe() {
  const bool readsKubelet = seen_.container && needsKubelet(target_.size, seen_);
  if (readsKubelet && !isSameRun(seen_, state_)) return wait(kForANewProbe);
  change_.hadCachedKubelet = state_.probe && state_.probe->kubelet;
  return ProbeNode{};
}

Move Stepper::ensurePolicy() {
  if (!seen_.node || !usesPolicy(target_.size)) return GoOn{};
  return EnsurePolicy{};
}

Move Stepper::makePlan() {
  if (seen_.kubelet.movesDisk) {
    state_.probe.reset();
    return wait("for its files to be moved to its disk");
  }
  NodePlan& plan = change_.plan.emplace(TRY(planNode(target_, seen_)));
  // Its pods were checked before the node restarted, and its kubelet has admitted them anew since.
  const bool onlyNodeIsLeft =
      timers_.nodeStartedWith == target_.goal() && !plan.kubelet && plan.resize.empty() && !plan.lowerNode;
  if (onlyNodeIsLeft) plan.guard.allocatable = plan.guard.staticAllocatable = {};
  if (change_.hasProbedAgain) return Phase::CheckFit;
  return GoOn{};
}

/// Probes the kubelet again before reporting Ready, and before a restart that somebody else may have seen to meanwhile.
Move Stepper::probeAgain() {
  // A change of the kubelet is probed anyway.
  const bool isNewlyReady = !change_.unrecovered && !plan().kubelet && !change_.isReady;
  if (!change_.hadCachedKubelet || !state_.probe || !(isNewlyReady || restartHasWaited())) return GoOn{};
  state_.probe->kubelet.reset();
  change_.hasProbedAgain = true;
  return Phase::Plan;
}

Move Stepper::readLoad() { return ReadLoad{plan().guard, /*isFinal=*/!plan().lowerNode}; }

Move Stepper::readLoadAgain() { return ReadLoad{plan().guard}; }

/// A pod may have landed just before the Node was lowered, by this reconcile or by one that was cut short.
Move Stepper::makeRoomIfBlocked() {
  const Load load = TRY(answers_.load);
  const std::optional<NodeUpdate> room = plan().guard.check(load) ? std::nullopt : roomForPods(seen_, load.pods);
  if (room) return patchNode(*room);
  return GoOn{};
}

Move Stepper::checkLoad() {
  TRY(plan().guard.check(TRY(answers_.load)));
  return GoOn{};
}

/// The container's record never lists less than the binding, so it is written first here, and last on arrival.
Move Stepper::recordIntent() {
  // A restore begins no record. It may be repeating itself for a binding that has gone, and nothing would remove that.
  if (target_.purpose == Purpose::Restore && seen_.record.empty()) return GoOn{};
  api::Record record = recordFor(target_, plan().originalsBefore, change_.binding, seen_);
  record.trial = seen_.record.trial;
  record.settingsBeforeRestart = seen_.record.settingsBeforeRestart;
  if (plan().restartsNode && seen_.kubelet.healthy) record.settingsBeforeRestart = seen_.kubelet.started.text();
  if (std::optional<api::Trial> trial = trialFor(target_, seen_, plan().resize)) {
    // The Node's word stands until the kubelet has been pinged, which is before any limit is lowered.
    const bool hasReported = seen_.node && seen_.node->state.kubeletMinor != 0 && seen_.node->hasLiveKubelet();
    if (!isOnTrial(seen_)) trial->kubeletWasHealthy = hasReported;
    record.trial = std::move(trial);
  }
  return WriteRecord{std::move(record)};
}

/// A kubelet that is down already cannot be held against the size. The ping follows the record, so that the agent which
/// answers it stays in the node for the later pings.
Move Stepper::pingBeforeTrial() {
  if (isOnTrial(seen_) || !seen_.record.trial || !trialFor(target_, seen_, plan().resize)) return SkipPhase{};
  return PingKubelet{};
}

Move Stepper::recordHealthBeforeTrial() {
  api::Record record = seen_.record;
  if (record.trial) record.trial->kubeletWasHealthy = answers_.kubelet && answers_.kubelet->healthy;
  return WriteRecord{std::move(record)};
}

Move Stepper::listOriginalsBefore() { return listOriginals(plan().originalsBefore); }

Move Stepper::lowerNode() {
  const std::optional<NodeUpdate>& update = plan().lowerNode;
  if (!update) return SkipPhase{};
  return patchNode(*update);
}

Move Stepper::lowerPodView() {
  change_.plannedKubelet = seen_.kubelet;
  const std::optional<api::KubeletChange>& lowered = plan().lowerPodView;
  if (!lowered) return GoOn{};
  return sync(*lowered);
}

/// Only files change in a stopped container, which is too late if it has started meanwhile.
Move Stepper::inspectIfStopped() {
  const bool hasSynced = change_.phase == Phase::SyncKubelet || plan().lowerPodView;
  if (!hasSynced || runs()) return GoOn{};
  return InspectContainer{};
}

Move Stepper::checkSynced() {
  const bool hasSynced = change_.phase == Phase::SyncKubelet || plan().lowerPodView;
  if (hasSynced && !isSameRun(seen_, state_)) return wait(kForANewProbe);
  return GoOn{};
}

Move Stepper::resize() {
  if (plan().resize.empty()) return GoOn{};
  return SetLimits{plan().resize};
}

Move Stepper::ifKubeletChanges() {
  if (!plan().kubelet) return SkipPhase{};
  return GoOn{};
}

Move Stepper::showOldKubeletsOffer() {
  if (!plan().restartsKubelet()) return GoOn{};
  return patchNode(updateBeforeRestart(plan(), seen_.owner, change_.podsBeforeRestart));
}

Move Stepper::syncAgent() {
  if (plan().restartsKubelet() && seen_.node) {
    timers_.recovery = beginRecovery(change_.podsBeforeRestart, now_.steady, plan().restartsNode, now_.wall);
  }
  return sync(plan().kubelet.value_or(api::KubeletChange{}));
}

Move Stepper::checkSyncTookEffect() {
  TRY(checkTookEffect(seen_));
  if (!plan().restartsKubelet()) TRY(checkSameStart(change_.plannedKubelet, seen_));
  return GoOn{};
}

/// Our mark is on the Node for as long as a label or a taint of ours is.
Move Stepper::labelBeforeUnmarking() {
  if (!plan().finishNode.mark.empty()) return GoOn{};
  return label();
}

Move Stepper::finishNode() { return patchNode(plan().finishNode); }

Move Stepper::readLoadBeforeLabels() {
  if (plan().guard.evictingTaints.empty() || !missingLabelling()) return SkipPhase{};
  return ReadLoad{plan().guard};
}

Move Stepper::label() {
  const std::optional<api::Node::Labelling> labelling = missingLabelling();
  if (!labelling) return GoOn{};
  return LabelNode{*labelling};
}

Move Stepper::listOriginalsAfter() { return listOriginals(plan().originalsAfter); }

Move Stepper::recordArrival() { return WriteRecord{recordFor(target_, plan().originalsAfter, change_.binding, seen_)}; }

Move Stepper::removeStartupTaint() {
  const bool isSized = !change_.unrecovered && plan().hold.holds() && target_.isToAssignedSize();
  if (!isSized || !seen_.node || !seen_.node->state.unsizedTaint) return GoOn{};
  return RemoveStartupTaint{};
}

Move Stepper::arrive() {
  Arrival arrival = withHealth(arrivalBy(plan(), target_, seen_), seen_, now_.wall);
  if (change_.unrecovered) arrival.shortfall = change_.unrecovered;
  return Ending(std::move(arrival));
}

std::optional<api::Node::Labelling> Stepper::missingLabelling() const {
  return seen_.node && answers_.cachedNode ? labellingFor(target_.size, *answers_.cachedNode) : std::nullopt;
}

Move Stepper::patchNode(const NodeUpdate& update) {
  if (!seen_.node) return GoOn{};
  // A kubelet that has just restarted may have reported already.
  const std::shared_ptr<const api::Node>& latest = answers_.cachedNode;
  if (!latest || latest->state.uid != seen_.node->state.uid) {
    return api::refuse(api::Reason::Progressing, "the Node has been deleted");
  }
  if (latest->state.mark == seen_.node->state.mark) seen_.node = *latest;
  if (update.isShownBy(*seen_.node)) return GoOn{};
  return PatchNode{update};
}

Move Stepper::listOriginals(const api::Originals& originals) {
  if (target_.purpose != Purpose::Restore) return ListOriginals{originals};
  // A restore leaves them in the binding until that goes, so that it can always be repeated.
  seen_.originals = originals;
  return GoOn{};
}

Move Stepper::sync(api::KubeletChange change) {
  if (!isSameRun(seen_, state_)) return wait(kForANewProbe);
  change.onTrial = isOnTrial(seen_);
  return SyncAgent{std::move(change)};
}

}  // namespace nodefit::plan
