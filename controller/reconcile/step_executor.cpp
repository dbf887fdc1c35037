#include "reconcile/step_executor.h"

#include "reconcile/container_writes.h"

namespace nodefit::controller {

using api::Checked;
using api::Reason;
using api::withReason;

plan::Outcome StepExecutor::run() {
  for (bool hasEnded = false; !hasEnded;) {
    answers_.cachedNode = seen_.node ? node_.cluster->node(seen_.node->name) : nullptr;
    const plan::Step step = plan::next(change_, seen_, state_, {context_.process.now(), context_.process.wallTime()});
    if (plan::needsLease(step) && !context_.mayWrite()) {
      answers_.lastStep = api::refuse(Reason::Progressing, "the Lease is no longer ours");
    } else {
      answers_.lastStep = std::visit([this](const auto& one) { return perform(one); }, step);
    }
    hasEnded = std::holds_alternative<plan::Ending>(step);
  }
  return change_.outcome;
}

Checked<> StepExecutor::perform(const plan::ProbeNode& /*step*/) {
  context_.sayWaiting("for a command in the node");
  Checked<> observed = observeFromInside(node_, change_.target.size, state_);
  context_.sayWaiting("for the API server or the container engine");
  return observed;
}

Checked<> StepExecutor::perform(const plan::ProbeStartingNode& /*step*/) {
  TRY(inspectAgain(node_));
  answers_.startingKubelet = node_.container->probeKubelet(0);
  return {};
}

Checked<> StepExecutor::perform(const plan::InspectContainer& /*step*/) { return inspectAgain(node_); }

Checked<> StepExecutor::perform(const plan::ReadLoad& step) {
  answers_.load = observeLoad(node_, step);
  return {};
}

Checked<> StepExecutor::perform(const plan::ListPods& /*step*/) {
  answers_.pods = withReason(Reason::ClusterUnreachable, node_.cluster->pods(observedNode().name));
  return {};
}

Checked<> StepExecutor::perform(const plan::PingKubelet& /*step*/) {
  answers_.kubelet = node_.container->pingKubelet();
  return {};
}

Checked<> StepExecutor::perform(const plan::PingApiServer& /*step*/) {
  answers_.apiServer = node_.cluster->ping();
  return {};
}

Checked<> StepExecutor::perform(const plan::ReadUsage& /*step*/) {
  answers_.usage = node_.container->usage({}).value_or(api::Usage{}).node;
  return {};
}

Checked<> StepExecutor::perform(const plan::LockRestart& step) {
  answers_.hasRestartLock =
      context_.locks.with([&](plan::RestartLocks& locks) { return locks.take(change_.binding.name, step.disturbed); });
  return {};
}

Checked<> StepExecutor::perform(const plan::EnsurePolicy& /*step*/) {
  seen_.policy = TRY(withReason(Reason::ClusterUnreachable, node_.cluster->ensurePolicy(observedNode().name)));
  return {};
}

Checked<> StepExecutor::perform(const plan::SetLimits& step) {
  TRY(setLimits(node_, step.changes));
  change_.outcome.resized = step.changes.orElse(change_.outcome.resized);
  return {};
}

Checked<> StepExecutor::perform(const plan::PatchNode& step) {
  seen_.node = *TRY(withReason(Reason::ClusterUnreachable, node_.cluster->write(observedNode(), step.update)));
  return plan::checkPatched(step, *seen_.node);
}

Checked<> StepExecutor::perform(const plan::LabelNode& step) {
  seen_.node =
      *TRY(withReason(Reason::ClusterUnreachable, node_.cluster->relabel(*answers_.cachedNode, step.labelling)));
  return plan::checkLabelled(change_.target.size, *seen_.node);
}

Checked<> StepExecutor::perform(const plan::RemoveStartupTaint& /*step*/) {
  return withReason(Reason::ClusterUnreachable, node_.cluster->removeUnsizedTaint(observedNode().name));
}

Checked<> StepExecutor::perform(const plan::WriteRecord& step) { return storeRecord(node_, step.record, state_); }

Checked<> StepExecutor::perform(const plan::ListOriginals& step) {
  TRY(context_.listOriginals(step.originals));
  seen_.originals = step.originals;
  return {};
}

Checked<> StepExecutor::perform(const plan::SyncAgent& step) {
  if (step.change.restart) {
    context_.sayWaiting(step.change.restartsNode ? plan::kForNodeRestart : plan::kForKubeletRestart);
  }
  seen_.kubelet = TRY(node_.container->changeKubelet(step.change));
  seen_.kubelet.restartedAgo.reset();
  if (state_.probe) state_.probe->kubelet = seen_.kubelet;
  return {};
}

Checked<> StepExecutor::perform(const plan::RestartNode& step) {
  const WallTime previousRun = seen_.run();
  TRY(withReason(Reason::RuntimeUnavailable, node_.container->restart(step.previousSettings)));
  // If this fails, the wait for the node reads it again.
  return inspectAgain(node_) ? plan::checkRestarted(previousRun, seen_) : Checked<>();
}

Checked<> StepExecutor::perform(const plan::TakeBackTrial& step) { return takeBackTrial(node_, step.failure); }

Checked<> StepExecutor::perform(const plan::Ending& step) {
  change_.outcome.ending = step;
  context_.locks.with([this](plan::RestartLocks& locks) { locks.restarted(change_.binding.name); });
  context_.sayWaiting(state_.change.nodeStart ? plan::kForNodeRestart : "");
  return {};
}

}  // namespace nodefit::controller
