#pragma once

#include <functional>
#include <mutex>

#include "nodefit/plan/node/restart.h"
#include "reconcile/observer.h"

namespace nodefit::controller {

/// `plan::RestartTurns`, for all workers.
class SharedTurns {
 public:
  explicit SharedTurns(std::size_t mostAtOnce) : turns_(mostAtOnce) {}

  auto with(const auto& use) {
    const std::scoped_lock lock(mutex_);
    return use(turns_);
  }

 private:
  std::mutex mutex_;
  plan::RestartTurns turns_;
};

/// Takes one node toward one target. It decides nothing: each step is planned in src/plan. Each can be repeated, so
/// after a failure, a wait or a crash the next pass simply plans again.
class NodeSizer {
 public:
  struct Context {
    api::Meta binding;
    bool isReady = false;  ///< Whether it says so already.
    Process& process;
    SharedTurns& turns;
    std::function<bool()> mayWrite;
    std::function<void(std::string_view what)> sayWaiting;
    /// Lists the originals in the binding. A restore needs none.
    std::function<api::Checked<>(const api::Originals&)> listOriginals;
  };

  NodeSizer(ObservedNode& node, const plan::Target& target, plan::NodeMemory& memory, Context context)
      : node_(node), seen_(node.seen), target_(target), memory_(memory), context_(std::move(context)) {}

  /// A target that is refused already comes straight back. The node's observation is kept up to date.
  plan::Outcome run();

 private:
  api::Checked<plan::Arrival> takeSteps();
  api::Checked<> raiseFirst();
  api::Checked<plan::NodePlan> makePlan();
  api::Checked<> carryOut(const plan::NodePlan& plan);
  api::Checked<> checkFit(const plan::NodePlan& plan, Check check = Check::Final);
  api::Checked<api::Pods> takeTurn(bool restartsNode);
  api::Checked<> recordIntent(const plan::NodePlan& plan);
  api::Checked<> recordArrival(const plan::NodePlan& plan);
  api::Checked<> listOriginals(const api::Originals& originals);
  api::Checked<> writeNode(const plan::NodeUpdate& update);
  api::Checked<> resize(const api::Limits& changes);
  api::Checked<> changeKubelet(api::KubeletChange change);
  api::Checked<> restartKubelet(const plan::NodePlan& plan, const api::KubeletChange& change, const api::Pods& pods);
  api::Checked<> checkAnswers();
  [[nodiscard]] api::Limits usageIfKnown() const;
  api::Checked<> checkApiServerAnswers();
  api::Checked<> checkTrialIsOver();
  api::Checked<> writeLabels(const plan::NodePlan& plan);
  api::Condition judgeSilence(std::string_view who, Time since);
  api::Checked<> checkRecovered();
  api::Checked<> removeStartupTaint();
  [[nodiscard]] api::Checked<> checkMayWrite() const;

  ObservedNode& node_;
  plan::Observation& seen_;
  const plan::Target& target_;
  plan::NodeMemory& memory_;
  Context context_;
  plan::Outcome outcome_{.target = target_, .failedGoal = target_.goal()};
};

}  // namespace nodefit::controller
