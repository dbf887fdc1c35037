#pragma once

#include "nodefit/plan/node/step.h"

namespace nodefit::plan {

inline constexpr const char* kForANewProbe = "for the container, which has just started or stopped";

/// The decisions that the phases are made of. step.cpp has their order.
class Stepper {
 public:
  struct GoOn {};
  struct SkipPhase {};
  /// An error ends the way to the target, and begins its diagnosis.
  using Move = api::Checked<std::variant<GoOn, SkipPhase, Phase, Step>>;

  Stepper(NodeChange& change, Observation& seen, ReconcileState& state, Now now)
      : change_(change), seen_(seen), state_(state), now_(now) {}

  // change_steps.cpp
  Move checkTarget();
  Move readLoadBeforeRaising();
  Move raiseLimits();
  Move probe();
  Move ensurePolicy();
  Move makePlan();
  Move probeAgain();
  Move readLoad();
  Move readLoadAgain();
  Move makeRoomIfBlocked();
  Move checkLoad();
  Move recordIntent();
  Move pingBeforeTrial();
  Move recordHealthBeforeTrial();
  Move listOriginalsBefore();
  Move lowerNode();
  Move lowerPodView();
  Move inspectIfStopped();
  Move checkSynced();
  Move resize();
  Move ifKubeletChanges();
  Move showOldKubeletsOffer();
  Move syncAgent();
  Move checkSyncTookEffect();
  Move readLoadBeforeLabels();
  Move labelBeforeUnmarking();
  Move finishNode();
  Move label();
  Move listOriginalsAfter();
  Move recordArrival();
  Move removeStartupTaint();
  Move arrive();

  // restart_steps.cpp
  Move probeStartingNode();
  Move judgeNodeStart();
  Move waitForNodeStart();
  Move resumeNodeStart();
  Move ifRestartHasWaited();
  Move listPodsBeforeRestart();
  Move lockRestart();
  Move checkLock();
  Move restartNode();
  Move noteRestart();
  Move ifRecovering();
  Move ifRecoveryIsUnchecked();
  Move listRecoveringPods();
  Move pingRecoveringKubelet();
  Move judgeRecovery();

  // trial_steps.cpp
  Move pingApiServer();
  Move pingKubelet();
  Move readUsageIfUnhealthy();
  Move judgeKubelet();
  Move inspectAfterTrial();
  Move checkTrialWasAsRecorded();
  Move ifCauseIsUnknown();
  Move inspectSilentNode();
  Move readUsageOfSilentNode();
  Move judgeSilentNode();
  Move checkTakenBack();

 private:
  [[nodiscard]] const NodePlan& plan() const {
    return change_.plan.value();  // NOLINT(bugprone-unchecked-optional-access)
  }
  [[nodiscard]] bool runs() const { return seen_.run() != WallTime(); }
  [[nodiscard]] bool restartHasWaited() const;
  [[nodiscard]] std::optional<api::Node::Labelling> missingLabelling() const;
  static Move wait(std::string what, std::optional<Time> deadline = {}) {
    return Ending(Wait{std::move(what), deadline});
  }
  Move patchNode(const NodeUpdate& update);
  Move listOriginals(const api::Originals& originals);
  Move sync(api::KubeletChange change);
  Move inspect();
  Move endNodeStart(const NodeStart& start);

  NodeChange& change_;
  Observation& seen_;
  ReconcileState& state_;
  const Now now_;
  const Target& target_ = change_.target;
  Answers& answers_ = change_.answers;
  ChangeTimers& timers_ = state_.change;
};

}  // namespace nodefit::plan
