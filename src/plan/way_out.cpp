#include "nodefit/plan/way_out.h"

#include "nodefit/plan/kubelet_rules.h"
#include "nodefit/plan/node_plan.h"

namespace nodefit::plan {
namespace {

api::Limits vitalOnly(api::Limits limits) {
  limits.cpus.reset();
  api::forEachLimit([&limits](const auto& limit) {
    if (!limit.vital) limit.in(limits).reset();
  });
  return limits;
}

/// The vital limits that are below what the node had at its previous size.
api::Limits limitsOnTrial(const Course& course, const Observation& seen) {
  if (course.purpose != Purpose::Resize || !seen.container) return {};
  const api::Limits before = course.previous.limits.orElse(seen.originals.limits);
  const api::Limits now = seen.container->limitsKnown ? seen.container->limits : course.size.limits;
  const api::Limits given = course.size.limits.notIn(api::unmetLimits(course.size.limits, now));
  return vitalOnly(api::limitsBelow(given, before));
}

}  // namespace

api::Limits limitsToRaiseFirst(const Course& course, const Observation& seen) {
  if (!seen.container || !course.raisesFirst || seen.copyIsMissing()) return {};
  const ObservedContainer& container = *seen.container;
  const api::Limits believed = course.starvedAt.empty() ? course.previous.limits : course.starvedAt;
  const api::Limits current = container.limitsKnown ? container.limits : believed.orElse(container.limits);
  const api::Limits wanted = wantedLimits(course.size, seen, container).alsoIn(seen.originals.limits);
  api::Limits raised = vitalOnly(api::limitsAbove(wanted, current));
  if (!container.limitsKnown && course.purpose == Purpose::Restore) raised = vitalOnly(wanted);
  // Without the Lease, only a limit that is still the one that we set may be taken back.
  if (!course.starvedAt.empty()) {
    raised = raised.alsoIn(course.starvedAt).notIn(api::unmetLimits(course.starvedAt, current));
  }
  if (raised.memory) raised.swap = std::max(wanted.swap, current.swap);
  return raised;
}

Observation assumingAllIsWell(const Course& course, Observation seen) {
  seen.policy = true;
  const api::KubeletSettings settings = kubeletSettingsFor(course.previous, {});
  seen.kubelet = {.settings = settings, .started = settings};
  return seen;
}

api::Checked<ShrinkGuard> guardBeforeRaising(const Course& course, const Observation& seen) {
  if (course.purpose == Purpose::Repair || course.purpose == Purpose::RollBack) return ShrinkGuard{};
  ShrinkGuard guard = TRY(planNode(course, assumingAllIsWell(course, seen))).guard;
  guard.node = {};
  guard.pods = {};
  return guard;
}

bool isOnTrial(const Course& course, const Observation& seen) { return !limitsOnTrial(course, seen).empty(); }

api::Condition explainSilence(const Course& course, const Observation& seen, std::string_view who) {
  if (const api::Limits starving = limitsOnTrial(course, seen); !starving.empty()) {
    return {api::Reason::NodeStarved, fmt::format("{} stopped answering at {}; raise the size", who, starving.text())};
  }
  return {api::Reason::RuntimeUnavailable,
          fmt::format("{} does not answer; if the node is too small, raise the size or run `nodefit restore {}`", who,
                      seen.container ? seen.container->name : "--all")};
}

}  // namespace nodefit::plan
