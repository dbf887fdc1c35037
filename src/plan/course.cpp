#include "nodefit/plan/course.h"

#include <algorithm>

#include "nodefit/plan/way_out.h"

namespace nodefit::plan {
namespace {

constexpr Duration kClusterGrace = std::chrono::seconds(30);

/// Adds to a size the capacity and the reservation that one of the mark's allocatable figures implies.
void inheritResource(api::Size& size, const std::string& resource, const api::Figures& marked,
                     const Observation& seen) {
  const auto listed = [&marked](const api::Figure& figure) {
    return marked.contains(figure) ? marked.at(figure) : std::nullopt;
  };
  const auto allocatable = listed(api::Figure::allocatable(resource));
  const auto capacity = listed(api::Figure::capacity(resource));
  if (!allocatable) return;
  const bool wasLimited = api::Size{seen.originals.limits}.advertisedCapacity().contains(resource);
  const api::ResourceList limited = size.advertisedCapacity();
  const bool overrides = limited.contains(resource) && capacity > limited.at(resource);
  if (!wasLimited || overrides) size.capacity[resource] = capacity.value_or(*allocatable);
  if (wasLimited && !limited.contains(resource)) return;

  api::Quantity kept = capacity.value_or(api::amountOf(size.advertisedCapacity(), resource)) - *allocatable;
  if (resource == api::kMemory && seen.node) {
    kept = kept - size.kubelet.evictionMemory.value_or(api::Bytes{}).quantity() - seen.node->hugePages();
  }
  if (kept > api::Quantity()) size.reserved[resource] = kept;
}

api::Size inheritedSize(const Observation& seen, const ObservedContainer& container) {
  const api::KubeletSettings& settings = seen.kubelet.settings;
  api::Size size{.limits = container.limits.alsoIn(api::unmetLimits(seen.originals.limits, container.limits)),
                 .kubelet = {.sync = seen.originals.kubeletSynced,
                             .swapBehavior = settings.swapBehavior,
                             .mayRestartNode = settings.mayRestartNode},
                 .podsSeeNode = settings.podView};
  // What has no limit has no size, whoever lifted it.
  api::forEachLimit([&size](const auto& limit) {
    auto& amount = limit.in(size.limits);
    if (amount && amount->isUnlimited()) amount.reset();
  });
  size.limits.swap = size.limits.memory ? std::optional(size.limits.swap.value_or(api::Bytes{})) : std::nullopt;
  if (size.limits.cpus == api::CpuSet()) size.limits.cpus.reset();
  if (size.limits.memory && settings.evictionMemory.value > 0) size.kubelet.evictionMemory = settings.evictionMemory;
  const api::Figures marked = seen.node ? api::figuresOfMark(seen.node->state.mark) : api::Figures{};
  for (const auto& [figure, amount] : marked) {
    if (figure.list == api::Figure::List::Allocatable) inheritResource(size, figure.resource, marked, seen);
  }
  if (!api::checkReservations(size).empty()) size.reserved.clear();
  return size;
}

/// A container that was restored may have been given other limits since.
bool hasLeftItsSize(const api::Binding& binding, const Observation& seen) {
  const api::Limits applied = binding.status.applied.value_or(api::Size{}).limits;
  return looksRestored(seen) || (seen.container && !api::unmetLimits(applied, seen.container->limits).empty());
}

/// What rules a course out before it is tried.
std::optional<api::Condition> knownRefusal(const api::Binding& binding, const Course& course,
                                           const NodeHistory& history, Time now) {
  if (course.purpose != Purpose::Restore && binding.assignment.refusal) return binding.assignment.refusal;
  if (const auto due = history.attempts.checkDue(course.goal(), now); !due) return due.error();
  const api::Condition stored = binding.currentCondition();
  const bool standsUntilEdited = api::meaningOf(stored.reason).holdOff == api::HoldOff::UntilEdited;
  return standsUntilEdited && course.purpose == Purpose::Resize ? std::optional(stored) : std::nullopt;
}

}  // namespace

bool needsALook(const api::Binding* before, const api::Binding* after) {
  if (before == nullptr || after == nullptr || before->meta.uid != after->meta.uid) return true;
  const bool isSameTask = before->assignment == after->assignment && before->meta.deletedAt == after->meta.deletedAt;
  const bool isReported = after->conditions.observedGeneration == after->meta.generation;
  return !isSameTask || !isReported || !after->meta.hasFinalizer();
}

api::Checked<> checkActionable(const api::Binding& binding) {
  if (!binding.damage.empty()) {
    return api::refuse(api::Reason::InvalidSpec, "this binding cannot be read ({}); mend it with `kubectl edit nrb`",
                       binding.damage);
  }
  if (binding.assignment.suspend && !binding.meta.deletedAt) {
    return api::refuse(api::Reason::Suspended, "its profile is suspended");
  }
  return {};
}

bool looksRestored(const Observation& seen) {
  if (!seen.container) return false;
  const api::Limits& originals = seen.originals.limits;
  return originals.empty() || !originals.notIn(api::unmetLimits(originals, seen.container->limits)).empty();
}

bool isInherited(const api::Binding& binding, const Observation& seen) {
  return seen.container && binding.originals.empty() && !seen.originals.empty() && !binding.status.applied;
}

bool isUnlisted(const api::Binding& binding, const Observation& seen) {
  return !seen.copy.empty() && !binding.lists(seen.originals.containerId);
}

std::optional<api::Size> previousSize(const api::Binding& binding, const Observation& seen) {
  if (seen.container && isInherited(binding, seen)) return inheritedSize(seen, *seen.container);
  // Somebody took the node out of that size on purpose, perhaps because it could not run at it.
  const bool wasInherited = binding.originals.empty() && !binding.status.applied.value_or(api::Size{}).limits.empty();
  if (wasInherited && seen.container && seen.originals.empty()) return std::nullopt;
  const bool lostItsCopy = binding.lists(seen.originals.containerId) && seen.copyIsMissing();
  if (lostItsCopy && hasLeftItsSize(binding, seen)) return std::nullopt;
  return binding.status.applied;
}

Course chooseCourse(const api::Binding& binding, const Observation& seen, const NodeHistory& history, Time now) {
  const api::Assignment& assignment = binding.assignment;
  const std::optional<api::Size> previous = previousSize(binding, seen);
  Course course{.purpose = previous == assignment.size ? Purpose::Repair : Purpose::Resize,
                .size = assignment.size,
                .shrinkPolicy = assignment.shrinkPolicy,
                .previous = previous.value_or(api::Size{})};
  if (binding.meta.deletedAt) {
    course.purpose = Purpose::Restore;
    course.size = {};
  }
  course.refusal = knownRefusal(binding, course, history, now);
  const std::optional<api::Condition> last = history.attempts.lastFailure(course.goal());
  const bool wasRolledBack = last && api::meaningOf(last->reason).rollBack == api::RollBack::AtOnce;
  course.raisesFirst = !wasRolledBack || course.purpose == Purpose::Repair;
  return course;
}

std::optional<Course> chooseRollBack(const api::Binding& binding, const Course& failed, const api::Condition& failure,
                                     const Observation& seen, const NodeHistory& history, Time now) {
  const api::RollBack rule = api::meaningOf(failure.reason).rollBack;
  const bool lasts = rule == api::RollBack::IfItLasts && history.attempts.lasts(failed.goal());
  if (rule != api::RollBack::AtOnce && !lasts) return std::nullopt;
  // What a restore has lifted stays lifted, unless pods need the node as it was.
  if (failed.purpose == Purpose::Restore && failure.reason != api::Reason::ShrinkBlocked) return std::nullopt;
  // A node that was silent before it was given anything less keeps what has been raised.
  if (lasts && failure == explainSilence(failed, seen, "the node")) return std::nullopt;
  const bool wasTheWayBack = failed.size == failed.previous && failure != binding.assignment.refusal;
  const bool untouched = failed.previous == api::Size{} && seen.originals.empty();
  if (wasTheWayBack || untouched) return std::nullopt;

  Course back{.purpose = Purpose::RollBack, .size = failed.previous, .previous = failed.previous};
  if (failure.reason == api::Reason::NodeStarved) back.starvedAt = failed.size.limits;
  if (const auto due = history.rollBacks.checkDue(back.goal(), now); !due) back.refusal = due.error();
  return back;
}

bool outlastsGrace(const NodeHistory& history, Time now) {
  return history.outageSince && now - *history.outageSince >= kClusterGrace;
}

bool restoreIsAShrink(const api::Binding& binding, const Observation& seen) {
  const bool lowersALimit = seen.container && !api::limitsBelow(seen.originals.limits, seen.container->limits).empty();
  return lowersALimit || !binding.status.applied.value_or(api::Size{}).capacity.empty();
}

}  // namespace nodefit::plan
