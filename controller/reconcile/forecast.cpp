#include "reconcile/forecast.h"

#include "nodefit/plan/node/support.h"
#include "nodefit/plan/node/trial.h"

namespace nodefit::controller {
namespace {

using api::Checked;
using api::Reason;

/// The binding as the profile reconciler would leave it.
api::Binding bindingFor(const plan::DesiredBinding& desired) {
  api::Binding binding = desired.existing ? *desired.existing : api::Binding{};
  api::Assignment assignment = desired.assignment;
  assignment.size = desired.finalSize.value_or(assignment.size);
  if (std::exchange(binding.assignment, assignment) != assignment) ++binding.meta.generation;
  if (desired.release) binding.meta.deletedAt = WallTime();
  return binding;
}

/// Takes the steps of `plan::next`. Those that read the node's state are real, and all others only pretend to succeed.
class PretendedSteps {
 public:
  PretendedSteps(ObservedNode& node, const plan::Target& target, Probing probing, Forecast& forecast)
      : node_(node), probing_(probing), forecast_(forecast), change_{.target = target, .isReady = true} {
    if (seen_.node) change_.answers.cachedNode = std::make_shared<const api::Node>(*seen_.node);
    change_.answers.kubelet = {.healthy = true};
    change_.answers.hasRestartLock = true;
  }

  Checked<plan::NodePlan> run(const Process& process) {
    plan::Now now{process.now(), process.wallTime()};
    while (true) {
      const plan::Step step = plan::next(change_, seen_, state_, now);
      const auto* ending = std::get_if<plan::Ending>(&step);
      if (ending == nullptr) {
        TRY(std::visit([this](const auto& one) { return this->pretend(one); }, step));
        continue;
      }
      const auto* wait = std::get_if<plan::Wait>(ending);
      if (wait == nullptr || !change_.plan) return conclude(*ending);
      // What it waits for is taken to have happened.
      now.steady = wait->deadline.value_or(now.steady);
      if (change_.phase == plan::Phase::EndTrial) change_.stepsInPhase = 0;
    }
  }

  bool hasProbed = false;

 private:
  Checked<plan::NodePlan> conclude(const plan::Ending& ending) {
    const auto* arrival = std::get_if<plan::Arrival>(&ending);
    if (arrival == nullptr || !change_.plan) return std::unexpected(plan::conditionOf(ending, change_.target.size));
    forecast_.condition = plan::conditionOf(ending, change_.target.size);
    change_.plan->resize = resized_;
    return *change_.plan;
  }

  Checked<> pretend(const plan::ProbeNode& /*step*/) {
    hasProbed = true;
    const bool grows = !resized_.empty();
    const Checked<> probed = grows && probing_ == Probing::InsideUnlessGrowing
                                 ? api::refuse(Reason::NodeUnresponsive, "")
                                 : observeFromInside(node_, change_.target.size, forecast_.state);
    // A node that is out of processes fails a command in many ways. It is given more before the real probe.
    const bool isSilent = api::refusedAs(probed, Reason::NodeUnresponsive);
    if (grows && (isSilent || api::refusedAs(probed, Reason::RuntimeUnavailable))) {
      node_.seen = plan::assumingAllIsWell(change_.target, node_.seen);
    } else if (isSilent) {
      return std::unexpected(plan::judgeSilence({.container = seen_.container}, {}, "the node"));
    } else {
      TRY(probed);
    }
    node_.seen.policy = TRY(api::withReason(Reason::ClusterUnreachable, node_.cluster->expectPolicy()));
    forecast_.seen = seen_ = node_.seen;
    return pretend(plan::SetLimits{resized_});
  }

  /// It reads what `Safe` would need, so that it can tell what `Force` would do.
  Checked<> pretend(plan::ReadLoad step) {
    if (change_.phase > plan::Phase::CheckFit) return {};
    const plan::ShrinkGuard guard = step.guard;
    step.guard.forced = false;
    change_.answers.load = observeLoad(node_, step);
    if (change_.answers.load) forecast_.warnings = guard.casualties(*change_.answers.load);
    return {};
  }

  Checked<> pretend(const plan::SetLimits& step) {
    resized_ = step.changes.orElse(resized_);
    if (seen_.container) seen_.container->limits = step.changes.orElse(seen_.container->limits);
    return {};
  }

  Checked<> pretend(const plan::SyncAgent& step) {
    seen_.kubelet = plan::assumingItTakes(step.change, seen_.kubelet);
    return {};
  }

  Checked<> pretend(const plan::WriteRecord& step) {
    seen_.record = step.record;
    return {};
  }

  static Checked<> pretend(const auto& /*step*/) { return {}; }

  ObservedNode& node_;
  const Probing probing_;
  Forecast& forecast_;
  plan::NodeChange change_;
  plan::Observation seen_ = node_.seen;
  plan::ReconcileState state_ = forecast_.state;
  api::Limits resized_;
};

Checked<plan::NodePlan> foresee(const Environment& environment, const api::Binding& binding, const Process& process,
                                Probing probing, Forecast& forecast) {
  TRY(plan::checkActionable(binding));
  ObservedNode node = TRY(findNode(environment, binding, forecast.state, process.now()));
  forecast.container = node.container;
  forecast.seen = node.seen;
  plan::Target target = plan::chooseTarget(binding, node.seen, forecast.state, process.now());
  if (target.failure) return std::unexpected(target.failure->cause);
  PretendedSteps first(node, target, probing, forecast);
  Checked<plan::NodePlan> planned = first.run(process);
  if (planned || first.hasProbed || target.refusal) return planned;
  // A size that is refused before its limits are raised is tried again without that, and the second refusal stands.
  target.raisesFirst = false;
  return PretendedSteps(node, target, probing, forecast).run(process);
}

}  // namespace

Forecast forecast(const Environment& environment, const plan::DesiredBinding& desired, const Process& process,
                  Probing probing) {
  Forecast result;
  if (desired.existing && desired.node && probing != Probing::InsideUnlessGrowing) {
    result.state.probe = quickProbeOf(environment.engines, *desired.node, *desired.existing, process.now());
  }
  result.plan = foresee(environment, bindingFor(desired), process, probing, result);
  if (!result.plan) result.condition = result.plan.error();
  return result;
}

api::Condition presentCondition(const Environment& environment, const plan::DesiredBinding& desired,
                                const Process& process) {
  api::Condition stored = desired.condition();
  const bool mayHavePassed = api::isFault(stored.reason) && !api::isStalled(stored.reason);
  if (!mayHavePassed || desired.restores()) return stored;
  const Forecast next = forecast(environment, desired, process);
  if (!next.plan) return next.condition;
  const bool hasItsSize = desired.existing->status.applied == desired.goal();
  return hasItsSize && next.plan->isDone(desired.goal(), next.seen) ? next.condition : api::Condition{};
}

}  // namespace nodefit::controller
