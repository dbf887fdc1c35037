#include "nodefit/plan/node/target.h"

#include "nodefit/plan/node/previous_size.h"

namespace nodefit::plan {
namespace {

constexpr Duration kClusterGrace = std::chrono::seconds(30);

/// Why a target is not to be tried now.
std::optional<api::Condition> knownFailure(const api::Binding& binding, const Target& target, const Observation& seen,
                                           const ReconcileState& state, Time now) {
  if (target.purpose != Purpose::Restore && binding.assignment.refusal) return binding.assignment.refusal;
  if (const auto standing = state.attempt.standingFailure(target.goal(), now)) return standing;
  if (target.purpose != Purpose::Resize) return std::nullopt;
  if (seen.record.failure && seen.record.failure->isOf(target.goal())) return seen.record.failure->cause;
  // The first two releases kept that failure in the binding's condition alone.
  const api::Condition stored = binding.currentCondition();
  const bool isOfEarlierRelease =
      stored.reason == api::Reason::NodeStarved && seen.record.binding.empty() && !seen.record.empty();
  return isOfEarlierRelease
             ? std::optional(api::Condition{stored.reason, "it stopped answering at this size; raise the size"})
             : std::nullopt;
}

bool rollsBack(const api::Binding& binding, const Target& failed, const api::Condition& failure,
               const Observation& seen, const ReconcileState& state) {
  const api::RollBack rule = api::meaningOf(failure.reason).rollBack;
  if (rule == api::RollBack::Never) return false;
  if (rule == api::RollBack::IfItLasts && !state.attempt.keepsFailing()) return false;
  // What a restore has lifted stays lifted, unless pods need the node as it was.
  const bool podsNeedIt = seen.node && failure.reason == api::Reason::ShrinkBlocked;
  if (failed.purpose == Purpose::Restore && !podsNeedIt) return false;
  const bool wasTheWayBack = failed.size == failed.previous && failure != binding.assignment.refusal;
  const bool isUntouched =
      failed.previous == api::Size{} && seen.originals.empty() && (!seen.node || seen.node->state.mark.empty());
  return !wasTheWayBack && !isUntouched;
}

}  // namespace

bool needsReconcile(const api::Binding* before, const api::Binding* after) {
  if (before == nullptr || after == nullptr || before->meta.uid != after->meta.uid) return true;
  const bool isSameTask = before->assignment == after->assignment && before->meta.deletedAt == after->meta.deletedAt;
  const bool isReported = after->conditions.observedGeneration == after->meta.generation;
  return !isSameTask || !isReported || !after->meta.hasFinalizer();
}

api::Checked<> checkActionable(const api::Binding& binding) {
  if (!binding.damage.empty()) {
    return api::refuse(api::Reason::InvalidSpec, "this binding cannot be read ({}); fix it with `kubectl edit nrb`",
                       binding.damage);
  }
  if (binding.assignment.suspend && !binding.meta.deletedAt) {
    return api::refuse(api::Reason::Suspended, "its profile is suspended");
  }
  return {};
}

Target chooseTarget(const api::Binding& binding, const Observation& seen, const ReconcileState& state, Time now) {
  const api::Assignment& assignment = binding.assignment;
  const std::optional<api::Size> previous = previousSize(binding, seen);
  Target target{.purpose = previous == assignment.size ? Purpose::Repair : Purpose::Resize,
                .size = assignment.size,
                .shrinkPolicy = assignment.forced ? api::ShrinkPolicy::Force : assignment.shrinkPolicy,
                .previous = previous.value_or(api::Size{})};
  if (binding.meta.deletedAt) {
    target.purpose = Purpose::Restore;
    target.size = {};
  }
  const std::optional<api::Condition> last = state.attempt.lastFailure(target.goal());
  const bool wasRolledBack = last && api::meaningOf(last->reason).rollBack == api::RollBack::AtOnce;
  target.raisesFirst = !wasRolledBack || target.purpose == Purpose::Repair;
  target.refusal = knownFailure(binding, target, seen, state, now);
  if (!target.refusal || !rollsBack(binding, target, *target.refusal, seen, state)) return target;
  return {.purpose = Purpose::RollBack,
          .size = target.previous,
          .previous = target.previous,
          .refusal = state.rollBack.standingFailure({target.previous}, now),
          .failure = api::Failure{target.goal(), *target.refusal}};
}

bool outlastsGrace(const ReconcileState& state, Time now) {
  return state.outageSince && now - *state.outageSince >= kClusterGrace;
}

bool restoreIsAShrink(const api::Binding& binding, const api::Originals& originals, const api::Limits& present) {
  const bool lowersALimit = !api::limitsBelow(originals.limits, present).empty();
  return lowersALimit || !binding.status.applied.value_or(api::Size{}).capacity.empty();
}

}  // namespace nodefit::plan
