#include "nodefit/plan/node/disk.h"
#include "nodefit/plan/node/kubelet_rules.h"
#include "nodefit/plan/node/restart.h"
#include "stepper.h"

/// The steps before, during and after the restart of a kubelet or of a whole node.
namespace nodefit::plan {

using Move = Stepper::Move;

// NOLINTBEGIN(readability-make-member-function-const): the table of phases has one type for them all.

constexpr Duration kLongestNodeStart = std::chrono::minutes(2);

Move Stepper::probeStartingNode() {
  if (!timers_.nodeStart) return SkipPhase{};
  change_.outcome.failedGoal = timers_.nodeStart->goal;
  return ProbeStartingNode{};
}

/// A node that does not come up with a size is started once more, with the settings that it ran with.
Move Stepper::judgeNodeStart() {
  if (!timers_.nodeStart) return SkipPhase{};
  NodeStart& start = *timers_.nodeStart;
  const Result<api::KubeletState>& kubelet = answers_.startingKubelet;
  const bool movesDisk = kubelet && kubelet->movesDisk;
  if (movesDisk) start.deadline = now_.steady + kLongestNodeStart;
  const bool hasSettings = runs() && kubelet && kubelet->obstacle.empty() && !movesDisk &&
                           kubelet->started.forKubelet() == start.settings.forKubelet();
  const bool goesBack = start.isWayBack || start.settings.empty();
  const bool awaitsKubelet = start.kubeletWasHealthy || !goesBack;
  if (hasSettings && (kubelet->healthy || !awaitsKubelet)) return endNodeStart(start);
  const bool hasStopped = seen_.container && !seen_.container->running && !seen_.container->restarting;
  if (!hasStopped && now_.steady < start.deadline) return GoOn{};

  // With our files gone, a kubelet that does not recover must not block a deletion.
  if (goesBack) return endNodeStart(start);
  start.isWayBack = true;
  start.settings = start.previousSettings;
  start.deadline = now_.steady + kLongestNodeStart;
  return RestartNode{start.settings};
}

Move Stepper::waitForNodeStart() {
  return wait(std::string(kForNodeRestart), timers_.nodeStart.value_or(NodeStart{}).deadline);
}

/// Takes over the wait from a process that has restarted the node, and died.
Move Stepper::resumeNodeStart() {
  const api::KubeletState& kubelet = seen_.kubelet;
  const std::optional<std::string>& before = seen_.record.settingsBeforeRestart;
  if (!before || !runs() || kubelet.healthy || timers_.nodeStartedWith || !target_.isToAssignedSize()) return GoOn{};
  const api::KubeletSettings previous = api::KubeletSettings::parse(*before);
  const api::KubeletSettings wanted = kubeletSettingsFor(target_.size, kubelet);
  const bool hasStartedWithIt = kubelet.settings == wanted && kubelet.started.forKubelet() == wanted.forKubelet();
  if (wanted.empty() || !hasStartedWithIt || previous.forKubelet() == wanted.forKubelet()) return GoOn{};
  timers_.nodeStart = {.container = seen_.originals,
                       .goal = target_.goal(),
                       .settings = wanted,
                       .previousSettings = previous,
                       .deadline = now_.steady + kLongestNodeStart};
  return waitForNodeStart();
}

Move Stepper::endNodeStart(const NodeStart& start) {
  const bool wasWayBack = start.isWayBack;
  if (!wasWayBack) timers_.nodeStartedWith = start.goal;
  timers_.nodeStart.reset();
  if (timers_.recovery) timers_.recovery->restartedAt = now_.steady;
  if (wasWayBack) {
    return api::refuse(api::Reason::KubeletSyncFailed,
                       "the node did not come up with this size; see `docker logs {}`, and raise the size or fix the "
                       "kubelet's configuration",
                       seen_.container.value_or(ObservedContainer{}).name);
  }
  if (answers_.startingKubelet) {
    seen_.kubelet = *answers_.startingKubelet;
    TRY(checkTookEffect(seen_));
  }
  state_.probe.reset();
  return wait("for its Node to report again");
}

bool Stepper::restartHasWaited() const {
  return change_.hadCachedKubelet && plan().restartsKubelet() && timers_.restartDueSince;
}

Move Stepper::ifRestartHasWaited() {
  if (!restartHasWaited()) return SkipPhase{};
  return GoOn{};
}

Move Stepper::listPodsBeforeRestart() {
  if (!plan().restartsKubelet() || !seen_.node) return SkipPhase{};
  return ListPods{};
}

Move Stepper::lockRestart() {
  if (!seen_.node) return SkipPhase{};
  const api::Pods& pods = change_.podsBeforeRestart = TRY(answers_.pods);
  const Time dueSince = timers_.restartDueSince.value_or(now_.steady);
  timers_.restartDueSince = dueSince;
  const DueRestart restart{target_.purpose, plan().restartsNode, dueSince};
  if (const auto forPods = waitForYoungPods(restart, *seen_.node, pods, now_)) return Ending(*forPods);
  return LockRestart{disturbedByRestart(seen_.clusterId, *seen_.node, pods, restart.ofWholeNode, now_.wall)};
}

Move Stepper::checkLock() {
  if (!answers_.hasRestartLock) return wait("for its turn to restart the kubelet");
  return GoOn{};
}

Move Stepper::restartNode() {
  if (!plan().restartsKubelet() || !plan().restartsNode) return GoOn{};
  TRY(checkEnforcer(seen_.kubelet, api::kDiskEnforcer));
  // Somebody may have restarted the node since the probe, and that has moved its files.
  const bool isForDisk = seen_.kubelet.restart == api::Restart::Alone;
  if (isForDisk && !diskMoveFor(plan().kubelet.value_or(api::KubeletChange{}).settings, seen_)) {
    state_.probe.reset();
    return wait(kForANewProbe);
  }
  // The API server goes down with such a node, and the Lease cannot be renewed until it is back.
  if (seen_.isControlPlane()) timers_.onTrialSince = now_.steady;
  return RestartNode{};
}

Move Stepper::noteRestart() {
  if (!plan().restartsKubelet()) return GoOn{};
  if (timers_.recovery) timers_.recovery->restartedAt = now_.steady;
  if (!plan().restartsNode) {
    change_.outcome.restartedKubelet = true;
    return GoOn{};
  }
  change_.outcome.restartedNode = true;
  timers_.nodeStart = {.container = seen_.originals,
                       .goal = target_.goal(),
                       .settings = plan().kubelet.value_or(api::KubeletChange{}).settings,
                       .previousSettings = change_.plannedKubelet.started,
                       .kubeletWasHealthy = change_.plannedKubelet.healthy,
                       .deadline = now_.steady + kLongestNodeStart};
  return waitForNodeStart();
}

Move Stepper::ifRecovering() {
  change_.wasRecovering = timers_.recovery.has_value();
  if (!change_.wasRecovering) return SkipPhase{};
  return GoOn{};
}

Move Stepper::ifRecoveryIsUnchecked() {
  if (change_.wasRecovering && !plan().restartsKubelet()) return SkipPhase{};
  change_.unrecovered.reset();
  const bool mayFollowAnotherProcess = !timers_.recovery && target_.purpose == Purpose::Resize;
  if (mayFollowAnotherProcess) timers_.recovery = resumeRecovery(seen_.kubelet, now_.steady);
  return GoOn{};
}

Move Stepper::listRecoveringPods() {
  if (!timers_.recovery || !seen_.node || !seen_.container) return SkipPhase{};
  return ListPods{};
}

Move Stepper::pingRecoveringKubelet() {
  if (!answers_.pods) {
    change_.unrecovered = answers_.pods.error();
    return SkipPhase{};
  }
  answers_.kubelet = {};
  const bool isServing = timers_.recovery && timers_.recovery->servedAt;
  if (isServing || answers_.pods->empty()) return GoOn{};
  return PingKubelet{};
}

Move Stepper::judgeRecovery() {
  if (!timers_.recovery || !seen_.node) return SkipPhase{};
  const std::optional<bool> hasReadPods = answers_.kubelet.value_or(api::KubeletHealth{}).hasReadPods;
  if (const auto forPods = waitForRecovery(*timers_.recovery, *seen_.node, *answers_.pods, hasReadPods, now_.steady)) {
    change_.unrecovered = forPods->condition();
  } else {
    timers_.recovery.reset();
  }
  return GoOn{};
}

// NOLINTEND(readability-make-member-function-const)

}  // namespace nodefit::plan
