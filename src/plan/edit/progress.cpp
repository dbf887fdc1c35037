#include "nodefit/plan/edit/progress.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

/// Which CPUs a node gets is the operator's to choose.
bool hasSize(const api::Binding& binding, api::Size size) {
  const api::Limits& assigned = binding.assignment.size.limits;
  if (size.limits.cpus && assigned.cpus) size.limits.cpus = assigned.cpus;
  return binding.assignment.size == size;
}

bool isAsExpected(const DesiredBinding& expected, const api::Binding& binding) {
  if (expected.restores()) return binding.meta.deletedAt || binding.assignment.size == api::Size{};
  return hasSize(binding, expected.goal()) && binding.assignment.profiles() == expected.assignment.profiles() &&
         binding.assignment.refusal.has_value() == expected.assignment.refusal.has_value();
}

bool isReassigned(const DesiredBinding& expected, const api::Binding& binding) {
  const auto& before = expected.existing;
  return !before || before->meta.uid != binding.meta.uid || before->assignment != binding.assignment;
}

}  // namespace

bool concerns(const Edit& edit, const ClusterState& state, const std::string& binding, const DesiredBinding& desired) {
  if (desired.assignment.suspend && !desired.release) return false;
  const std::optional<UnfinishedCommand>& unfinished = state.journal.unfinished;
  const bool wasConcerned = unfinished && unfinished->command == edit.command && unfinished->bindings.contains(binding);
  const auto isSubject = [&edit](const std::string& profile) { return edit.subjects.contains(profile); };
  const bool isNamed = edit.concernsEveryNode || edit.bindings.contains(binding);
  if (isNamed || wasConcerned || std::ranges::any_of(desired.winners, isSubject)) return true;
  if (!desired.existing) return false;

  const api::Assignment& before = desired.existing->assignment;
  const auto losesProfile = [&before](const Change& change) {
    return change.deletesProfile() && before.profiles().contains(change.name);
  };
  const bool isResized = desired.goal() != before.size || (desired.assignment.refusal && !before.refusal);
  const bool isGoingAnyway = desired.existing->meta.deletedAt || !desired.node;
  return std::ranges::any_of(edit.changes, losesProfile) || (isResized && !isGoingAnyway && !desired.isUnplaced());
}

bool concerns(const Edit& edit, const api::Pool& pool) {
  const auto isOfIt = [&pool](const Change& one) {
    return one.kind == Change::Kind::Pool && one.name == pool.meta.name;
  };
  return edit.concernsEveryPool || std::ranges::any_of(edit.changes, isOfIt);
}

bool stops(StopsFor stopsFor, api::Reason reason) {
  if (reason == api::Reason::VolumeInUse) return stopsFor != StopsFor::Nothing;
  switch (stopsFor) {
    case StopsFor::Nothing: return false;
    case StopsFor::BlockedShrinks: return reason == api::Reason::ShrinkBlocked;
    case StopsFor::PassingFaults: return api::isFault(reason) && !api::isStalled(reason);
    case StopsFor::AnyRefusal: break;
  }
  return true;
}

bool awaitsForce(const DesiredBinding& expected, const api::Binding& binding) {
  const bool isBlocked = binding.currentCondition().reason == api::Reason::ShrinkBlocked && !binding.assignment.forced;
  const bool isOurSize = isAsExpected(expected, binding) || hasSize(binding, expected.assignment.size);
  return isBlocked && (isOurSize || (expected.isUnplaced() && isReassigned(expected, binding)));
}

NodeProgress progressOf(const DesiredBinding& expected, const api::Binding* binding, bool profilesAreSettled) {
  using enum NodeProgress::Stage;
  const bool hasGone = expected.existing && (binding == nullptr || binding->meta.uid != expected.existing->meta.uid);
  if (hasGone && !expected.isAwaited) return {Restored, {api::Reason::Sized}};
  if (binding == nullptr) return {};
  const api::Condition condition = binding->currentCondition();
  const bool isReady = api::isReady(condition.reason);
  const bool isLeaving = (expected.restores() && !hasGone) || binding->meta.deletedAt;
  if (isAsExpected(expected, *binding) || hasGone) {
    const bool isUnderWay = isReady && (isLeaving || binding->assignment.forced);
    return {Assigned, isUnderWay ? api::Condition{} : condition};
  }
  if (expected.finalSize && hasSize(*binding, expected.assignment.size)) {
    if (!isReady) return {Assigned, condition};
    return {Held, {api::Reason::Waiting, "waiting for other nodes to give up CPUs or their share"}};
  }
  // The operator knows better where it can reach an engine that the command cannot, or where more has changed since.
  if (!isReassigned(expected, *binding) && !expected.isUnplaced()) return {};
  if (isReady && !profilesAreSettled) return {Held, {}};
  return {Assigned, condition};
}

}  // namespace nodefit::plan
