#pragma once

#include <functional>
#include <mutex>

#include "nodefit/plan/restart.h"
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

/// Carries out courses on one node. It decides nothing: each step is planned in src/plan. Each can be repeated, so
/// after a failure or a crash the next attempt simply plans again.
class NodeSizer {
 public:
  struct Context {
    std::string name;  ///< Of the binding.
    Process& process;
    SharedTurns& turns;
    std::function<void(std::string_view what)> sayWaiting;
    /// Stores originals outside the container. Called after the copy in the container has been written.
    std::function<api::Checked<>(const api::Originals&)> record;
  };

  NodeSizer(ObservedNode& node, plan::NodeHistory& history, Context context)
      : node_(node), seen_(node.seen), history_(history), context_(std::move(context)) {}

  /// A course that is refused already comes straight back. The node's observation is kept up to date.
  plan::Outcome follow(const plan::Course& course);

 private:
  api::Checked<plan::Arrival> travel();
  api::Checked<plan::Arrival> takeSteps();
  api::Checked<> inspectAgain();
  api::Checked<> raiseFirst();
  api::Checked<plan::NodePlan> makePlan();
  api::Checked<> carryOut(const plan::NodePlan& plan);
  api::Checked<> lowerNode(const plan::NodePlan& plan);
  api::Checked<api::Pods> takeTurn(bool restartsNode);
  api::Checked<> storeOriginals(const api::Originals& originals);
  api::Checked<> writeNode(const plan::NodeTarget& target);
  api::Checked<> resize(const api::Limits& changes);
  api::Checked<> changeKubelet(api::KubeletChange change);
  api::Checked<> restartKubelet(const plan::NodePlan& plan, const api::KubeletChange& change, const api::Pods& pods);
  api::Checked<> checkAnswers();
  api::Checked<> awaitAnswer(std::string_view who, const std::function<Result<bool>()>& ask);
  api::Checked<> checkRecovered();
  api::Checked<> removeStartupTaint();
  [[nodiscard]] api::Checked<> requireLease() const;

  ObservedNode& node_;
  plan::Observation& seen_;
  plan::NodeHistory& history_;
  Context context_;
  bool limitsInDoubt_ = false;  ///< An update was sent, and could not be read back.
  plan::Outcome outcome_;
  const plan::Course& course_ = outcome_.course;
};

}  // namespace nodefit::controller
