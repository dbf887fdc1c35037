#include <algorithm>
#include <array>

#include "nodefit/plan/node/labels.h"
#include "stepper.h"

namespace nodefit::plan {
namespace {

using S = Stepper;
using Decide = Stepper::Move (Stepper::*)();

struct PhaseRow {
  Phase phase;
  std::array<Decide, 8> decisions;  ///< In order. Each gives at most one step.
};

// clang-format off
constexpr auto kPhases = std::to_array<PhaseRow>({
  {Phase::AwaitNodeStart,        {&S::probeStartingNode, &S::judgeNodeStart, &S::waitForNodeStart}},
  {Phase::CheckTarget,           {&S::checkTarget}},
  {Phase::RaiseLimits,           {&S::readLoadBeforeRaising, &S::raiseLimits}},
  {Phase::Plan,                  {&S::probe, &S::resumeNodeStart, &S::ensurePolicy, &S::makePlan}},
  {Phase::CheckEarlierRestart,   {&S::ifRecovering, &S::listRecoveringPods, &S::pingRecoveringKubelet, &S::judgeRecovery}},
  {Phase::LockAfterWaiting,      {&S::ifRestartHasWaited, &S::listPodsBeforeRestart, &S::lockRestart, &S::checkLock}},
  {Phase::ProbeAgain,            {&S::probeAgain}},
  {Phase::CheckFit,              {&S::readLoad, &S::makeRoomIfBlocked, &S::checkLoad}},
  {Phase::Lock,                  {&S::listPodsBeforeRestart, &S::lockRestart, &S::checkLock}},
  {Phase::RecordIntent,          {&S::recordIntent, &S::listOriginalsBefore, &S::pingBeforeTrial,
                                  &S::recordHealthBeforeTrial}},
  {Phase::LowerNode,             {&S::lowerNode, &S::readLoadAgain, &S::makeRoomIfBlocked, &S::checkLoad}},
  {Phase::Resize,                {&S::lowerPodView, &S::inspectIfStopped, &S::checkSynced, &S::resize}},
  {Phase::CheckHealthBeforeSync, {&S::ifKubeletChanges, &S::pingApiServer, &S::pingKubelet, &S::readUsageIfUnhealthy,
                                  &S::judgeKubelet}},
  {Phase::SyncKubelet,           {&S::ifKubeletChanges, &S::showOldKubeletsOffer, &S::syncAgent, &S::inspectIfStopped,
                                  &S::checkSynced, &S::restartNode, &S::noteRestart, &S::checkSyncTookEffect}},
  {Phase::FinishNode,            {&S::labelBeforeUnmarking, &S::finishNode}},
  {Phase::CheckFitOfTaints,      {&S::readLoadBeforeLabels, &S::makeRoomIfBlocked, &S::checkLoad}},
  {Phase::Label,                 {&S::label}},
  {Phase::CheckHealth,           {&S::pingApiServer, &S::pingKubelet, &S::readUsageIfUnhealthy, &S::judgeKubelet}},
  {Phase::EndTrial,              {&S::inspectAfterTrial, &S::checkTrialWasAsRecorded}},
  {Phase::RecordArrival,         {&S::listOriginalsAfter, &S::recordArrival}},
  {Phase::CheckRecovery,         {&S::ifRecoveryIsUnchecked, &S::listRecoveringPods, &S::pingRecoveringKubelet,
                                  &S::judgeRecovery}},
  {Phase::Arrive,                {&S::removeStartupTaint, &S::arrive}},
  {Phase::Diagnose,              {&S::ifCauseIsUnknown, &S::pingApiServer, &S::pingKubelet, &S::readUsageIfUnhealthy,
                                  &S::judgeKubelet}},
  {Phase::JudgeSilence,          {&S::inspectSilentNode, &S::readUsageOfSilentNode, &S::judgeSilentNode,
                                  &S::checkTakenBack}},
});
// clang-format on

constexpr bool isInOrderOfPhases() {
  std::uint8_t number = 0;
  return std::ranges::all_of(kPhases, [&number](const PhaseRow& row) { return row.phase == Phase{number++}; });
}
static_assert(isInOrderOfPhases());

void enter(NodeChange& change, Phase phase) {
  change.phase = phase;
  change.stepsInPhase = 0;
}

/// Returns false after the last.
bool enterNextPhase(NodeChange& change) {
  if (change.phase == kPhases.back().phase) return false;
  enter(change, static_cast<Phase>(std::to_underlying(change.phase) + 1));
  return true;
}

/// Returns false if there is nothing more to find out.
bool noteFailure(NodeChange& change, ReconcileState& state, const api::Condition& failure) {
  if (change.phase < Phase::Diagnose) {
    state.probe.reset();
    change.failure = failure;
    enter(change, Phase::Diagnose);
    return true;
  }
  // Of all that a diagnosis can meet, only a silent node explains the first failure.
  if (change.phase != Phase::Diagnose || failure.reason == api::Reason::NodeUnresponsive) change.failure = failure;
  return enterNextPhase(change);
}

Stepper::Move decideOne(Stepper& stepper, NodeChange& change) {
  // A way back that fails is tried again, whatever has failed in it.
  const bool judgesItself = change.phase == Phase::JudgeSilence;
  if (!judgesItself) TRY(std::exchange(change.answers.lastStep, {}));
  const auto& decisions = kPhases.at(std::to_underlying(change.phase)).decisions;
  const Decide decide = change.stepsInPhase < decisions.size() ? decisions.at(change.stepsInPhase++) : nullptr;
  if (decide == nullptr) return Stepper::SkipPhase{};
  return (stepper.*decide)();
}

}  // namespace

Step next(NodeChange& change, Observation& seen, ReconcileState& state, Now now) {
  change.startedAt = change.startedAt.value_or(now.steady);
  Stepper stepper(change, seen, state, now);
  for (bool goesOn = true; goesOn;) {
    Stepper::Move move = decideOne(stepper, change);
    if (!move) {
      goesOn = noteFailure(change, state, move.error());
    } else if (const Phase* phase = std::get_if<Phase>(&*move)) {
      enter(change, *phase);
    } else if (Step* step = std::get_if<Step>(&*move)) {
      // A diagnosis that would have to wait has found nothing.
      if (change.phase != Phase::Diagnose || !std::holds_alternative<Ending>(*step)) return std::move(*step);
      goesOn = enterNextPhase(change);
    } else if (std::holds_alternative<Stepper::SkipPhase>(*move)) {
      goesOn = enterNextPhase(change);
    }
  }
  return Ending(change.failure.value_or(api::Condition{}));
}

bool needsLease(const Step& step) {
  if (const auto* restart = std::get_if<RestartNode>(&step)) return !restart->previousSettings;
  const auto isOneOf = [&step]<class... Kinds>() { return (std::holds_alternative<Kinds>(step) || ...); };
  return isOneOf.operator()<EnsurePolicy, SetLimits, PatchNode, LabelNode, RemoveStartupTaint, WriteRecord,
                            ListOriginals, SyncAgent>();
}

api::Checked<> checkPatched(const PatchNode& step, const api::Node& written) {
  if (step.update.mark.empty() || step.update.isShownBy(written)) return {};
  return api::refuse(api::Reason::CapacityNotHeld,
                     "the API server stored another capacity or allocatable than was written; look for another policy "
                     "or webhook on nodes/status");
}

api::Checked<> checkLabelled(const api::Size& size, const api::Node& written) {
  if (!labellingFor(size, written)) return {};
  return api::refuse(
      api::Reason::CapacityNotHeld,
      "the API server stored other labels or taints than those written; look for a policy or webhook on nodes");
}

}  // namespace nodefit::plan
