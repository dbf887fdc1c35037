#include "reconcile/forecast.h"

#include "nodefit/plan/support.h"
#include "nodefit/plan/way_out.h"

namespace nodefit::controller {
namespace {

/// The binding as the profile reconciler would leave it.
api::Binding bindingFor(const plan::DesiredBinding& desired) {
  api::Binding binding = desired.existing && !desired.reclaim ? *desired.existing : api::Binding{};
  api::Assignment assignment = desired.assignment;
  assignment.size = desired.finalSize.value_or(assignment.size);
  if (std::exchange(binding.assignment, assignment) != assignment) ++binding.meta.generation;
  if (desired.release) binding.meta.deletedAt = WallTime();
  return binding;
}

api::Checked<plan::NodePlan> foresee(const Environment& environment, const api::Binding& binding, Time now, Look look,
                                     Forecast& forecast) {
  TRY(plan::checkActionable(binding));
  plan::NodeHistory& history = forecast.history;
  ObservedNode node = TRY(findNode(environment, binding, history));
  forecast.container = node.container;
  forecast.seen = node.seen;
  const plan::Course course = plan::chooseCourse(binding, node.seen, history, now);
  if (course.refusal) return std::unexpected(*course.refusal);

  const bool grows = !plan::limitsToRaiseFirst(course, node.seen).empty();
  const api::Checked<> looked = grows && look == Look::InsideUnlessGrowing
                                    ? api::refuse(api::Reason::NodeStarved, "")
                                    : observeFromInside(node, course.size, history, now);
  // A node that is out of processes fails a command in many ways. It is given more before the real look.
  const bool isSilent = api::refusedAs(looked, api::Reason::NodeStarved);
  if (grows && (isSilent || api::refusedAs(looked, api::Reason::RuntimeUnavailable))) {
    node.seen = plan::assumingAllIsWell(course, node.seen);
  } else if (isSilent) {
    return std::unexpected(plan::explainSilence(course, node.seen, "the node"));
  } else {
    TRY(looked);
  }
  node.seen.policy = TRY(api::withReason(api::Reason::ClusterUnreachable, node.cluster->expectPolicy()));
  forecast.seen = node.seen;

  plan::NodePlan steps = TRY(plan::planNode(course, node.seen));
  plan::ShrinkGuard unforced = steps.guard;
  unforced.forced = false;
  const plan::Load load = TRY(observeLoad(node, unforced.needsPods(), unforced.needsUsage()));
  TRY(steps.guard.check(load));
  forecast.warnings = steps.guard.casualties(load);
  forecast.condition = plan::conditionOnArrival(course.size, plan::arrivalBy(steps, course, node.seen));
  return steps;
}

}  // namespace

Forecast forecast(const Environment& environment, const plan::DesiredBinding& desired, Time now, Look look) {
  Forecast result;
  result.plan = foresee(environment, bindingFor(desired), now, look, result);
  if (!result.plan) result.condition = result.plan.error();
  return result;
}

}  // namespace nodefit::controller
