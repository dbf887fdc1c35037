#include "reconcile/container_writes.h"

#include "nodefit/plan/node/trial.h"

namespace nodefit::controller {

using api::Checked;
using api::Reason;
using api::withReason;

Checked<> setLimits(ObservedNode& node, const api::Limits& changes) {
  if (!node.seen.container) return {};
  const api::Limits before = node.seen.container->limits;
  const Result<> resized = node.container->resize(before, changes);
  // Also after a failure, since the update may have taken effect and only its answer been lost.
  const Checked<> readBack = inspectAgain(node);
  TRY(plan::checkResized(node.seen, before, changes, resized));
  TRY(readBack);
  return plan::checkReadBack(*node.seen.container, changes);
}

Checked<> storeRecord(ObservedNode& node, const api::Record& record, plan::ReconcileState& state) {
  api::Record& stored = node.seen.record;
  const auto isStored = [&] { return record.empty() ? stored.empty() : stored == record; };
  if (!node.container || isStored()) return {};
  stored = TRY(withReason(Reason::RuntimeUnavailable, node.container->storeRecord(record)));
  if (state.probe) state.probe->record = stored;
  if (isStored()) return {};
  return api::refuse(
      Reason::RuntimeUnavailable,
      "the engine accepted the record of the node's originals, but reads back another; see `nodefit doctor`");
}

Checked<> takeBackTrial(ObservedNode& node, const api::Failure& failure) {
  // A write that ended the trial may have been stored, and only its answer been lost.
  node.seen.record = TRY(withReason(Reason::RuntimeUnavailable, node.container->loadRecord()));
  if (!node.seen.record.trial) return api::refuse(Reason::Progressing, "its trial has ended");
  TRY(setLimits(node, plan::limitsToTakeBack(node.seen)));
  api::Record record = node.seen.record;
  record.trial.reset();
  record.failure = failure;
  // The node is safe by now. A process that lives on writes the failure again with its rollback.
  plan::ReconcileState unused;
  std::ignore = storeRecord(node, record, unused);
  return {};
}

}  // namespace nodefit::controller
