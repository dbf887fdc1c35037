#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "reconcile/decision_board.h"
#include "reconcile/step_executor.h"

namespace nodefit::controller {

/// By the binding's name.
using ReconcileStates = std::map<std::string, plan::ReconcileState>;

/// Makes one node what its binding says, or restores it when the binding is deleted, and reports how it stands.
/// Safe from many threads, each with another name.
class BindingReconciler {
 public:
  BindingReconciler(Environment environment, Process& process, Recorder& recorder, DecisionBoard& decisions,
                    std::size_t kubeletRestarts)
      : environment_(std::move(environment)),
        process_(process),
        recorder_(recorder),
        decisions_(decisions),
        locks_(kubeletRestarts) {}

  /// Starts from what a forecast saw, and spares each node a second probe. No writer may have been at work since.
  void adopt(ReconcileStates foreseen);
  Result<Requeue> reconcile(const std::string& name);

  /// Whether the binding's status says what this process last saw of its node.
  [[nodiscard]] bool hasReported(const std::string& name) const;
  /// Whether a node that we have shrunk or restarted may be why the API server does not answer.
  [[nodiscard]] bool hasNodeOnTrial() const;

 private:
  struct Entry {
    std::string bindingUid;
    plan::ReconcileState state;
    std::atomic<bool> reported = false;
    std::atomic<bool> onTrial = false;
  };
  class Pass;

  std::shared_ptr<Entry> entryFor(const std::string& name, const api::Binding* binding);
  /// Whether a restore should wait for the container of a pool's worker to go.
  [[nodiscard]] bool awaitsRemoval(const api::Binding& binding) const;

  const Environment environment_;
  Process& process_;
  Recorder& recorder_;
  DecisionBoard& decisions_;
  SharedRestartLocks locks_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  ReconcileStates foreseen_;
};

}  // namespace nodefit::controller
