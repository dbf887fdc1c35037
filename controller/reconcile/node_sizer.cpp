#include "reconcile/node_sizer.h"

#include "nodefit/plan/kubelet_rules.h"
#include "nodefit/plan/way_out.h"

namespace nodefit::controller {

using api::Checked;
using api::Reason;
using api::withReason;

plan::Outcome NodeSizer::follow(const plan::Course& course) {
  if (course.refusal) return {course, std::unexpected(*course.refusal)};
  outcome_ = {.course = course};
  outcome_.result = travel();
  context_.turns.with([this](plan::RestartTurns& turns) { turns.restarted(context_.name); });
  context_.sayWaiting("");
  if (api::refusedAs(outcome_.result, Reason::NodeStarved)) {
    outcome_.result = std::unexpected(plan::explainSilence(course, seen_, outcome_.result.error().message));
  }
  return outcome_;
}

Checked<plan::Arrival> NodeSizer::travel() {
  Checked<plan::Arrival> arrival = takeSteps();
  // Whichever step failed, the cause may be that the node has too little to answer.
  if (!arrival && api::isTransient(arrival.error().reason)) {
    if (const Checked<> answers = checkAnswers(); api::refusedAs(answers, Reason::NodeStarved)) TRY(answers);
  }
  return arrival;
}

Checked<plan::Arrival> NodeSizer::takeSteps() {
  if (limitsInDoubt_) TRY(inspectAgain());
  TRY(raiseFirst());
  const plan::NodePlan plan = TRY(makePlan());
  TRY(carryOut(plan));
  TRY(checkAnswers());
  TRY(checkRecovered());
  if (plan.hold.holds() && course_.isToAssignedSize()) TRY(removeStartupTaint());
  return plan::arrivalBy(plan, course_, seen_);
}

Checked<> NodeSizer::inspectAgain() {
  limitsInDoubt_ = true;
  plan::ObservedContainer container = TRY(withReason(Reason::RuntimeUnavailable, node_.container->inspect()));
  if (container.limits.cpus == api::CpuSet()) container.limits.cpus = seen_.machine.cpus;
  seen_.container = std::move(container);
  limitsInDoubt_ = false;
  return {};
}

Checked<> NodeSizer::raiseFirst() {
  const api::Limits raised = plan::limitsToRaiseFirst(course_, seen_);
  if (raised.empty()) return {};
  // A cluster that does not answer is no reason to leave a limit low.
  const Checked<> fits = checkGuard(node_, TRY(plan::guardBeforeRaising(course_, seen_)));
  if (!api::refusedAs(fits, Reason::ClusterUnreachable)) TRY(fits);
  if (course_.starvedAt.empty()) TRY(requireLease());
  return resize(raised);
}

Checked<plan::NodePlan> NodeSizer::makePlan() {
  context_.sayWaiting("for a command in the node");
  TRY(observeFromInside(node_, course_.size, history_, context_.process.now()));
  context_.sayWaiting("for the API server or the engine");
  if (seen_.node && !course_.size.advertisedCapacity().empty()) {
    TRY(requireLease());
    seen_.policy = TRY(withReason(Reason::ClusterUnreachable, node_.cluster->ensurePolicy(seen_.node->name)));
  }
  return plan::planNode(course_, seen_);
}

Checked<> NodeSizer::carryOut(const plan::NodePlan& plan) {
  TRY(checkGuard(node_, plan.guard));
  const api::Pods pods = plan.restartsKubelet() ? TRY(takeTurn(plan.restartsNode)) : api::Pods();
  TRY(storeOriginals(plan.originalsBefore));
  TRY(lowerNode(plan));
  if (plan.lowerPodView) TRY(changeKubelet(*plan.lowerPodView));
  if (!plan.resize.empty()) {
    TRY(requireLease());
    TRY(resize(plan.resize));
    TRY(checkAnswers());
  }
  if (plan.kubelet) {
    TRY(plan.kubelet->restart ? restartKubelet(plan, *plan.kubelet, pods) : changeKubelet(*plan.kubelet));
    TRY(plan::checkTookEffect(seen_));
  }
  TRY(writeNode(plan.finishNode));
  return storeOriginals(plan.originalsAfter);
}

Checked<> NodeSizer::lowerNode(const plan::NodePlan& plan) {
  if (!plan.lowerNode) return {};
  TRY(writeNode(*plan.lowerNode));
  Checked<> stillFits = checkGuard(node_, plan.guard);
  if (!stillFits && plan.offerAgain) TRY(writeNode(*plan.offerAgain));
  return stillFits;
}

Checked<api::Pods> NodeSizer::takeTurn(bool restartsNode) {
  if (!seen_.node) return {};
  api::Pods pods = TRY(withReason(Reason::ClusterUnreachable, node_.cluster->pods(seen_.node->name)));
  TRY(plan::checkNoneStarting(pods, history_, context_.process.now()));
  TRY(context_.turns.with([&](plan::RestartTurns& turns) {
    return turns.take(context_.name, plan::disturbedByRestart(node_.cluster->id(), *seen_.node, pods, restartsNode));
  }));
  return pods;
}

Checked<> NodeSizer::requireLease() const {
  if (context_.process.holdsLease()) return {};
  return api::refuse(Reason::Progressing, "the Lease is no longer ours");
}

Checked<> NodeSizer::storeOriginals(const api::Originals& originals) {
  TRY(requireLease());
  history_.copyInDoubt = true;
  if (node_.container && originals != seen_.copy) {
    TRY(withReason(Reason::RuntimeUnavailable, node_.container->storeOriginals(originals)));
  }
  seen_.copy = seen_.originals = originals;
  TRY(context_.record(originals));
  history_.copyInDoubt = false;
  return {};
}

Checked<> NodeSizer::writeNode(const plan::NodeTarget& target) {
  if (!seen_.node) return {};
  // A kubelet that has just restarted may have reported already.
  const std::optional<api::Node> latest = TRY(observeNode(*node_.cluster, seen_.node->name, history_));
  if (!latest || latest->state.uid != seen_.node->state.uid) {
    return api::refuse(Reason::Progressing, "the Node has been deleted");
  }
  if (history_.nodeInDoubt) return api::refuse(Reason::ClusterUnreachable, "the Node cannot be read");
  if (latest->state.mark == seen_.node->state.mark) seen_.node = latest;
  if (target.isShownBy(*seen_.node)) return {};

  TRY(requireLease());
  history_.nodeInDoubt = true;
  seen_.node = *TRY(withReason(Reason::ClusterUnreachable, node_.cluster->write(*seen_.node, target)));
  history_.nodeInDoubt = false;
  if (target.mark.empty() || target.isShownBy(*seen_.node)) return {};
  return api::refuse(
      Reason::CapacityNotHeld,
      "the API server stored other figures than those written; look for another policy or webhook on nodes/status");
}

Checked<> NodeSizer::resize(const api::Limits& changes) {
  if (!seen_.container) return {};
  const api::Limits before = seen_.container->limits;
  const Result<> resized = node_.container->resize(before, changes);
  // Read back even after a failure, since the update may have taken effect and only its answer been lost.
  const Checked<> readBack = inspectAgain();
  TRY(plan::checkResized(seen_, before, changes, resized));
  TRY(readBack);
  TRY(plan::checkReadBack(*seen_.container, changes));
  outcome_.resized = changes.orElse(outcome_.resized);
  return {};
}

Checked<> NodeSizer::changeKubelet(api::KubeletChange change) {
  TRY(requireLease());
  TRY(plan::checkSameRun(seen_, history_));
  change.onTrial = plan::isOnTrial(course_, seen_);
  history_.kubelet.reset();
  seen_.kubelet = TRY(node_.container->changeKubelet(change));
  seen_.kubelet.restartedAgo.reset();
  history_.kubelet = seen_.kubelet;
  if (seen_.run() != WallTime()) return {};
  // Only files change in a stopped container, which is too late if it has started meanwhile.
  TRY(inspectAgain());
  return plan::checkSameRun(seen_, history_);
}

Checked<> NodeSizer::restartKubelet(const plan::NodePlan& plan, const api::KubeletChange& change,
                                    const api::Pods& pods) {
  TRY(writeNode(plan.beforeKubelet));
  const Time now = context_.process.now();
  if (seen_.node) history_.recovery = plan::beginRecovery(pods, now, plan.restartsNode);
  history_.waitingSince.reset();
  // The API server goes down with such a node, and the Lease cannot be renewed until it is back.
  if (plan.restartsNode && seen_.node && seen_.node->isControlPlane()) history_.onTrialSince = now;
  context_.sayWaiting(plan.restartsNode ? "for the node to restart" : "for the kubelet to restart");
  TRY(changeKubelet(change));
  if (history_.recovery) history_.recovery->restartedAt = context_.process.now();
  (plan.restartsNode ? outcome_.restartedNode : outcome_.restartedKubelet) = true;
  return plan.restartsNode ? inspectAgain() : Checked<>();
}

/// A node that has been given less must show that it still works.
Checked<> NodeSizer::checkAnswers() {
  if (!plan::isOnTrial(course_, seen_) || !seen_.container) return {};
  const bool controlPlane = seen_.node && seen_.node->isControlPlane();
  if (controlPlane && !history_.onTrialSince) history_.onTrialSince = context_.process.now();
  if (seen_.originals.kubeletSynced && history_.answeredAt != seen_.container->limits) {
    // A kubelet that was not healthy before cannot be held against the size.
    const auto orWasDown = [this](bool healthy) { return healthy || !seen_.kubelet.healthy; };
    TRY(awaitAnswer("the node",
                    [&]() -> Result<bool> { return orWasDown(TRY(node_.container->pingKubelet()).healthy); }));
    history_.answeredAt = seen_.container->limits;
  }
  if (!controlPlane) return {};
  return awaitAnswer("the API server", [this]() -> Result<bool> {
    const Result<> pong = node_.cluster->ping();
    if (failedWith(pong, ErrorKind::Cancelled)) return std::unexpected(pong.error());
    return pong || !pong.error().retryable();
  });
}

Checked<> NodeSizer::awaitAnswer(std::string_view who, const std::function<Result<bool>()>& ask) {
  context_.sayWaiting(fmt::format("for {} to answer at its new size", who));
  const Time deadline = context_.process.now() + plan::kLongestSilence;
  for (;;) {
    const Result<bool> answer = ask();
    if (!failedWith(answer, ErrorKind::Stuck) && TRY(withReason(Reason::RuntimeUnavailable, answer))) return {};
    if (context_.process.now() >= deadline) break;
    if (!context_.process.sleep(Duration(500))) return api::refuse(Reason::Progressing, "stopping");
  }
  // Silence means nothing if the container was stopped or restarted meanwhile.
  const plan::ObservedContainer now = TRY(withReason(Reason::RuntimeUnavailable, node_.container->inspect()));
  const bool isSameRun = now.running && seen_.container && now.startedAt == seen_.container->startedAt;
  return api::refuse(isSameRun ? Reason::NodeStarved : Reason::Progressing, "{}", who);
}

Checked<> NodeSizer::checkRecovered() {
  const Time now = context_.process.now();
  if (course_.purpose == plan::Purpose::Resize) plan::resumeRecovery(history_, now);
  if (history_.recovery && seen_.node) {
    const api::Pods pods = TRY(withReason(Reason::ClusterUnreachable, node_.cluster->pods(seen_.node->name)));
    const bool asks = !history_.recovery->servedAt && !pods.empty() && node_.container;
    const api::KubeletPulse pulse =
        asks ? node_.container->pingKubelet().value_or(api::KubeletPulse{}) : api::KubeletPulse{};
    TRY(plan::checkRecovered(*history_.recovery, *seen_.node, pods, pulse.hasReadPods, now));
  }
  return plan::isOnTrial(course_, seen_) ? plan::checkTrialIsOver(history_, course_.size.limits, now) : Checked<>();
}

Checked<> NodeSizer::removeStartupTaint() {
  if (!seen_.node || !seen_.node->state.unsizedTaint) return {};
  TRY(requireLease());
  return withReason(Reason::ClusterUnreachable, node_.cluster->removeUnsizedTaint(seen_.node->name));
}

}  // namespace nodefit::controller
