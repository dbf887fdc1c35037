#include "reconcile/engine_only.h"

#include "nodefit/plan/node/trial.h"
#include "reconcile/container_writes.h"
#include "reconcile/step_executor.h"

namespace nodefit::controller {

api::Checked<api::Originals> restoreThroughEngine(std::shared_ptr<NodeContainer> container, bool force,
                                                  Process& process, const RestoreHooks& hooks) {
  ObservedNode node{.container = std::move(container)};
  plan::ReconcileState state;
  TRY(observeFromOutside(node, {}, state, process.now()));
  api::Originals originals = node.seen.originals;
  if (node.seen.record.empty()) return originals;

  SharedRestartLocks locks(1);
  const StepExecutor::Context context{process, locks, [] { return true; }, hooks.sayWaiting};
  const plan::NodeChange change{.target = {.purpose = plan::Purpose::Restore,
                                           .shrinkPolicy = force ? api::ShrinkPolicy::Force : api::ShrinkPolicy::Safe},
                                .binding = {node.seen.record.binding, node.seen.record.bindingUid}};
  while (true) {
    const plan::Outcome outcome = StepExecutor(node, change, state, context).run();
    if (outcome.arrival() != nullptr) return originals;
    if (outcome.refusal() != nullptr || !hooks.pause()) return std::unexpected(outcome.condition());
    TRY(observeFromOutside(node, {}, state, process.now()));
  }
}

api::Checked<api::Limits> abandonTrial(std::shared_ptr<NodeContainer> container) {
  ObservedNode node{.container = std::move(container)};
  plan::ReconcileState state;
  TRY(observeFromOutside(node, {}, state, {}));
  api::Limits raised = plan::limitsToTakeBack(node.seen);
  // The trial stays on record, since whoever began it may be alive and about to lower a limit.
  if (!raised.empty()) TRY(setLimits(node, raised));
  return raised;
}

}  // namespace nodefit::controller
