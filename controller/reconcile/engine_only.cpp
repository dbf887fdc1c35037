#include "reconcile/engine_only.h"

#include "nodefit/plan/node/trial.h"
#include "reconcile/container_writes.h"
#include "reconcile/node_sizer.h"

namespace nodefit::controller {

api::Checked<api::Originals> restoreThroughEngine(std::shared_ptr<NodeContainer> container, bool force,
                                                  Process& process, std::function<void(std::string_view)> sayWaiting) {
  ObservedNode node{.container = std::move(container)};
  plan::NodeMemory memory;
  TRY(observeFromOutside(node, {}, memory, process.now()));
  api::Originals originals = node.seen.originals;
  if (node.seen.record.empty()) return originals;

  SharedTurns turns(1);
  const NodeSizer::Context context{.binding = {node.seen.record.binding, node.seen.record.bindingUid},
                                   .process = process,
                                   .turns = turns,
                                   .mayWrite = [] { return true; },
                                   .sayWaiting = std::move(sayWaiting)};
  const plan::Target target{.purpose = plan::Purpose::Restore,
                            .shrinkPolicy = force ? api::ShrinkPolicy::Force : api::ShrinkPolicy::Safe};
  TRY(NodeSizer(node, target, memory, context).run().result);
  return originals;
}

api::Checked<api::Limits> abandonTrial(std::shared_ptr<NodeContainer> container) {
  ObservedNode node{.container = std::move(container)};
  plan::NodeMemory memory;
  TRY(observeFromOutside(node, {}, memory, {}));
  api::Limits raised = plan::limitsToTakeBack(node.seen);
  // The trial stays on record, since whoever began it may be alive and about to lower a limit.
  if (!raised.empty()) TRY(setLimits(node, raised));
  return raised;
}

}  // namespace nodefit::controller
