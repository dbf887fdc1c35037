#pragma once

#include <functional>
#include <mutex>

#include "nodefit/plan/node/restart.h"
#include "nodefit/plan/node/step.h"
#include "reconcile/observer.h"

namespace nodefit::controller {

/// `plan::RestartTurns`, for all workers.
class SharedRestartLocks {
 public:
  explicit SharedRestartLocks(std::size_t mostAtOnce) : locks_(mostAtOnce) {}

  auto with(const auto& use) {
    const std::scoped_lock lock(mutex_);
    return use(locks_);
  }

 private:
  std::mutex mutex_;
  plan::RestartLocks locks_;
};

/// Carries out the steps that `plan::next` gives for one node, and decides nothing.
class StepExecutor {
 public:
  struct Context {
    Process& process;
    SharedRestartLocks& locks;
    std::function<bool()> mayWrite;
    std::function<void(std::string_view what)> sayWaiting;
    std::function<api::Checked<>(const api::Originals&)> listOriginals;  ///< A restore needs none.
  };

  StepExecutor(ObservedNode& node, plan::NodeChange change, plan::ReconcileState& state, Context context)
      : node_(node), change_(std::move(change)), state_(state), context_(std::move(context)) {}

  /// Keeps the node's observation up to date.
  plan::Outcome run();

 private:
  api::Checked<> perform(const plan::ProbeNode& step);
  api::Checked<> perform(const plan::ProbeStartingNode& step);
  api::Checked<> perform(const plan::InspectContainer& step);
  api::Checked<> perform(const plan::ReadLoad& step);
  api::Checked<> perform(const plan::ListPods& step);
  api::Checked<> perform(const plan::PingKubelet& step);
  api::Checked<> perform(const plan::PingApiServer& step);
  api::Checked<> perform(const plan::ReadUsage& step);
  api::Checked<> perform(const plan::LockRestart& step);
  api::Checked<> perform(const plan::EnsurePolicy& step);
  api::Checked<> perform(const plan::SetLimits& step);
  api::Checked<> perform(const plan::PatchNode& step);
  api::Checked<> perform(const plan::LabelNode& step);
  api::Checked<> perform(const plan::RemoveStartupTaint& step);
  api::Checked<> perform(const plan::WriteRecord& step);
  api::Checked<> perform(const plan::ListOriginals& step);
  api::Checked<> perform(const plan::SyncAgent& step);
  api::Checked<> perform(const plan::RestartNode& step);
  api::Checked<> perform(const plan::TakeBackTrial& step);
  api::Checked<> perform(const plan::Ending& step);

  /// `next` gives a step that needs the Node only where there is one.
  [[nodiscard]] const api::Node& observedNode() const {
    return seen_.node.value();  // NOLINT(bugprone-unchecked-optional-access)
  }

  ObservedNode& node_;
  plan::NodeChange change_;
  plan::ReconcileState& state_;
  Context context_;
  plan::Observation& seen_ = node_.seen;
  plan::Answers& answers_ = change_.answers;
};

}  // namespace nodefit::controller
