#include "nodefit/plan/node/trial.h"

#include "nodefit/plan/node/kubelet_rules.h"
#include "nodefit/plan/node/node_plan.h"

namespace nodefit::plan {
namespace {

api::Limits vitalOnly(api::Limits limits) {
  limits.cpus.reset();
  api::forEachLimit([&limits](const auto& limit) {
    if (!limit.vital) limit.in(limits).reset();
  });
  return limits;
}

/// With this much, a node whose use fits keeps answering. A control plane's memory is kubeadm's own minimum.
const api::Limits kRoomyWorker{.cpu = api::MilliCpu{250}, .memory = api::mebibytes(512), .pids = api::Processes{1024}};
const api::Limits kRoomyControlPlane{
    .cpu = api::wholeCpus(1), .memory = api::mebibytes(1700), .pids = api::Processes{4096}};

/// The vital limits among these that can leave the node without enough to answer.
api::Limits tightAmong(const api::Limits& limits, api::ShrinkPolicy policy, bool controlPlane) {
  const api::Limits small = api::limitsBelow(limits, controlPlane ? kRoomyControlPlane : kRoomyWorker);
  if (policy == api::ShrinkPolicy::Safe) return vitalOnly(small);
  // Nobody has checked what is in use. CPU time cannot be used up beforehand.
  api::Limits any = vitalOnly(limits);
  any.cpu = small.cpu;
  return any;
}

/// A limit of a worker's is not to blame while the node stays well clear of it, as on a host that is overloaded.
api::Limits suspectsAmong(api::Limits limits, const api::Limits& usage) {
  const api::Limits needsToStart{.memory = api::mebibytes(256), .pids = api::Processes{128}};
  api::forEachLimit([&](const auto& limit) {
    auto& amount = limit.in(limits);
    const auto& used = limit.in(usage);
    const auto& margin = limit.in(needsToStart);
    if (amount && used && margin && used->value + margin->value < amount->value / 10 * 9) amount.reset();
  });
  return limits;
}

/// The vital limits that a trial has lowered, as the node has them now.
api::Limits limitsOnTrial(const Observation& seen) {
  if (!seen.container || !seen.record.trial) return {};
  const api::Limits& present =
      seen.container->limitsKnown ? seen.container->limits : seen.record.trial->goal.size.limits;
  return present.alsoIn(vitalOnly(limitsToTakeBack(seen)));
}

}  // namespace

api::Limits limitsToRaiseFirst(const Target& target, const Observation& seen) {
  if (!seen.container || !target.raisesFirst || seen.recordIsMissing()) return {};
  const ObservedContainer& container = *seen.container;
  const api::Limits current =
      container.limitsKnown ? container.limits : target.previous.limits.orElse(container.limits);
  const api::Limits wanted = wantedLimits(target.size, seen, container).alsoIn(seen.originals.limits);
  api::Limits raised = vitalOnly(api::limitsAbove(wanted, current));
  if (!container.limitsKnown && target.purpose == Purpose::Restore) raised = vitalOnly(wanted);
  if (raised.memory) raised.swap = std::max(wanted.swap, current.swap);
  return raised;
}

Observation assumingAllIsWell(const Target& target, Observation seen) {
  seen.policy = true;
  const api::KubeletSettings settings = kubeletSettingsFor(target.previous, {});
  seen.kubelet = {.settings = settings, .started = settings, .enforced = settings.limits};
  return seen;
}

api::KubeletState assumingItTakes(const api::KubeletChange& change, api::KubeletState kubelet) {
  kubelet.settings = change.settings;
  kubelet.enforced = change.settings.limits;
  kubelet.drifted.clear();
  kubelet.podMemoryLimit.reset();
  kubelet.podCpuWeight.reset();
  if (change.restart) kubelet.started = change.settings;
  kubelet.healthy |= change.restart;
  return kubelet;
}

api::Checked<ShrinkGuard> guardBeforeRaising(const Target& target, const Observation& seen) {
  if (target.purpose == Purpose::Repair || target.purpose == Purpose::RollBack) return ShrinkGuard{};
  Target certain = target;
  // Only a node that has been synced is known to take that threshold.
  certain.size.kubelet.autoEviction &= seen.originals.kubeletSynced;
  ShrinkGuard guard = TRY(planNode(certain, assumingAllIsWell(target, seen))).guard;
  guard.node = {};
  guard.pods = {};
  guard.disk.reset();
  guard.ofAgent = {};
  return guard;
}

std::optional<api::Trial> trialFor(const Target& target, const Observation& seen, const api::Limits& changes) {
  if (target.purpose != Purpose::Resize || !seen.container) return std::nullopt;
  const api::Limits& present = seen.container->limits;
  const api::Limits lowered = api::limitsBelow(changes, present);
  api::Limits before = present.alsoIn(tightAmong(lowered, target.shrinkPolicy, seen.isControlPlane()));
  if (before.memory) before.swap = present.swap;
  const std::optional<api::Trial>& earlier = seen.record.trial;
  if (earlier) before = earlier->before.orElse(before);
  if (before.empty()) return std::nullopt;
  return api::Trial{target.goal(), before, earlier && earlier->kubeletWasHealthy};
}

api::Limits limitsToTakeBack(const Observation& seen) {
  if (!seen.container || !seen.record.trial) return {};
  const api::Trial& trial = *seen.record.trial;
  const api::Limits present = seen.container->limitsKnown ? seen.container->limits : trial.goal.size.limits;
  api::Limits raised = vitalOnly(api::limitsAbove(trial.before, present));
  api::forEachLimit([&](const auto& limit) {
    // A restore may be under way, which would take the raised limit for the container's own.
    const bool isRestored = limit.in(present) == limit.in(seen.record.originals.limits);
    if (isRestored && limit.in(present) != limit.in(trial.goal.size.limits)) limit.in(raised).reset();
  });
  if (raised.memory) raised.swap = std::max(trial.before.swap, present.swap);
  return raised;
}

api::Limits limitsToBlame(const Observation& seen, const api::Limits& usage) {
  if (!seen.record.trial) return {};
  const api::Limits tight =
      tightAmong(limitsOnTrial(seen), seen.record.trial->goal.shrinkPolicy, seen.isControlPlane());
  // An API server that is killed for its memory leaves little in use.
  return seen.isControlPlane() ? tight : suspectsAmong(tight, usage);
}

bool hasLimitsOnTrial(const Observation& seen) { return !limitsOnTrial(seen).empty(); }

api::Condition judgeSilence(const Observation& seen, const api::Limits& usage, std::string_view who) {
  const api::Limits given = limitsOnTrial(seen);
  if (given.empty()) {
    return {api::Reason::NodeUnresponsive,
            fmt::format("{} does not answer; if the node is too small, raise the size or run `nodefit restore {}`", who,
                        seen.container ? seen.container->name : "--all")};
  }
  const api::Limits suspects = limitsToBlame(seen, usage);
  if (suspects.empty()) {
    return {
        api::Reason::RuntimeUnavailable,
        fmt::format("{} does not answer, though it is well within {}; the host may be overloaded", who, given.text())};
  }
  return {api::Reason::NodeStarved, fmt::format("{} stopped answering at {}; raise the size", who, suspects.text())};
}

}  // namespace nodefit::plan
