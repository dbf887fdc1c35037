#include "reconcile/forecast.h"

#include "nodefit/plan/node/support.h"
#include "nodefit/plan/node/trial.h"

namespace nodefit::controller {
namespace {

/// The binding as the profile reconciler would leave it.
api::Binding bindingFor(const plan::DesiredBinding& desired) {
  api::Binding binding = desired.existing ? *desired.existing : api::Binding{};
  api::Assignment assignment = desired.assignment;
  assignment.size = desired.finalSize.value_or(assignment.size);
  if (std::exchange(binding.assignment, assignment) != assignment) ++binding.meta.generation;
  if (desired.release) binding.meta.deletedAt = WallTime();
  return binding;
}

api::Checked<plan::NodePlan> foresee(const Environment& environment, const api::Binding& binding,
                                     const Process& process, Look look, Forecast& forecast) {
  TRY(plan::checkActionable(binding));
  const Time now = process.now();
  plan::NodeMemory& memory = forecast.memory;
  ObservedNode node = TRY(findNode(environment, binding, memory, now));
  forecast.container = node.container;
  forecast.seen = node.seen;
  const plan::Target target = plan::chooseTarget(binding, node.seen, memory, now);
  if (target.failure) return std::unexpected(target.failure->cause);
  if (target.refusal) return std::unexpected(*target.refusal);

  const bool grows = !plan::limitsToRaiseFirst(target, node.seen).empty();
  const api::Checked<> looked = grows && look == Look::InsideUnlessGrowing
                                    ? api::refuse(api::Reason::NodeUnresponsive, "")
                                    : observeFromInside(node, target.size, memory);
  // A node that is out of processes fails a command in many ways. It is given more before the real look.
  const bool isSilent = api::refusedAs(looked, api::Reason::NodeUnresponsive);
  if (grows && (isSilent || api::refusedAs(looked, api::Reason::RuntimeUnavailable))) {
    node.seen = plan::assumingAllIsWell(target, node.seen);
  } else if (isSilent) {
    return std::unexpected(plan::judgeSilence({.container = node.seen.container}, {}, {}, "the node"));
  } else {
    TRY(looked);
  }
  node.seen.policy = TRY(api::withReason(api::Reason::ClusterUnreachable, node.cluster->expectPolicy()));
  forecast.seen = node.seen;

  plan::NodePlan steps = TRY(plan::planNode(target, node.seen));
  plan::ShrinkGuard unforced = steps.guard;
  unforced.forced = false;
  const plan::Load load = TRY(observeLoad(node, unforced));
  TRY(steps.guard.check(load));
  forecast.warnings = steps.guard.casualties(load);
  plan::Observation after = node.seen;
  if (steps.kubelet) after.kubelet.settings = steps.kubelet->settings;
  after.kubelet.healthy |= steps.restartsKubelet();
  const plan::Arrival arrival = plan::withHealth(plan::arrivalBy(steps, target, node.seen), after, process.wallTime());
  forecast.condition = plan::conditionOnArrival(target.size, arrival);
  return steps;
}

}  // namespace

Forecast forecast(const Environment& environment, const plan::DesiredBinding& desired, const Process& process,
                  Look look) {
  Forecast result;
  if (desired.existing && desired.node && look != Look::InsideUnlessGrowing) {
    result.memory.look = glanceAt(environment.engines, *desired.node, *desired.existing, process.now());
  }
  result.plan = foresee(environment, bindingFor(desired), process, look, result);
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
