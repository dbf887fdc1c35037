#include "nodefit/plan/node/node_plan.h"

#include <algorithm>

#include "node_resources.h"
#include "nodefit/plan/node/health.h"
#include "nodefit/plan/node/kubelet_rules.h"
#include "nodefit/plan/node/labels.h"
#include "nodefit/plan/node/live_resize.h"
#include "nodefit/plan/node/support.h"

namespace nodefit::plan {
namespace {

/// A stopped node can be restored. The kubelet of a paused one would wake up with its old size.
api::Checked<> checkRunning(const Target& target, const Observation& seen, const ObservedContainer& container) {
  const bool pausedWhileSynced = container.paused && seen.originals.kubeletSynced;
  if (container.running || (target.size == api::Size{} && !pausedWhileSynced)) return {};
  return std::unexpected(notRunning(seen.node ? &*seen.node : nullptr, container.name));
}

void planLimits(const api::Size& size, const Observation& seen, const ObservedContainer& container, NodePlan& plan) {
  plan.resize = api::unmetLimits(wantedLimits(size, seen, container), container.limits);
  api::Limits found = container.limits;
  // A container with every CPU is not pinned, and is owed those that its host gains later too.
  if (found.cpus && found.cpus->includes(seen.machine.cpus)) found.cpus = api::CpuSet();
  plan.originalsBefore.limits = seen.originals.limits.orElse(found.alsoIn(size.limits));
  plan.originalsAfter.limits = plan.originalsBefore.limits.alsoIn(size.limits);
}

/// Why a kubelet may differ from its settings, or "".
std::string causeForRenewal(const Target& target, const api::KubeletSettings& settings, const Observation& seen,
                            const NodePlan& plan) {
  // A kubelet reads its CPUs when it starts, and may have started while they were wrong.
  if (plan.resize.cpus && !settings.forKubelet().empty()) return "cpuPinning";
  if (seen.kubelet.interrupted) return "an unfinished change";
  // A rollback leaves a kubelet that works as it is, since renewing it may be the very thing that failed.
  if (target.purpose == Purpose::RollBack) return "";
  return checkEnforcement(seen) ? "" : "a changed pods' cgroup";
}

void planRestart(const api::KubeletSettings& settings, const api::Limits& limits, const std::string& renewal,
                 const Observation& seen, NodePlan& plan) {
  const api::KubeletState& kubelet = seen.kubelet;
  std::vector<std::string> causes = fieldsAwaitingRestart(settings, limits, seen);
  const bool isSynced = !settings.forKubelet().empty();
  const bool wasSynced = !kubelet.settings.forKubelet().empty() || kubelet.interrupted;
  const bool renews = !renewal.empty() && (isSynced || wasSynced) && kubelet.restart == api::Restart::Alone;
  if (causes.empty() && renews) causes.push_back(renewal);
  // A restart would register a deleted Node again.
  const bool restarts = mayRestart(settings, kubelet) && !seen.nodeIsDeleted;
  plan.hold.byKubelet = isSynced && (causes.empty() || restarts || seen.policy);
  if (causes.empty()) return;
  if (!restarts && kubelet.restart == api::Restart::WithNode) plan.awaitingRestart = causes;
  if (!restarts && kubelet.restart == api::Restart::Never) {
    plan.notes.push_back(fmt::format("the kubelet itself cannot be told of {}", join(causes, " and ")));
  }
  if (!restarts) return;
  plan.restartFor = std::move(causes);
  plan.restartsNode = kubelet.restart == api::Restart::WithNode;
}

void planPodView(const Observation& seen, NodePlan& plan) {
  api::KubeletSettings lowered = seen.kubelet.settings;
  if (seen.host.cgroupVersion != 1 || !plan.resize.cpu || plan.resize.cpu >= lowered.podViewCpu) return;
  lowered.podViewCpu = plan.resize.cpu;
  plan.lowerPodView = {.settings = lowered, .restart = false};
}

api::Checked<> planKubelet(const Target& target, const Observation& seen, NodePlan& plan) {
  const api::KubeletState& kubelet = seen.kubelet;
  const api::KubeletSettings settings = kubeletSettingsFor(target.size, kubelet);
  plan.originalsBefore.kubeletSynced |= !settings.empty();
  const std::string renewal = causeForRenewal(target, settings, seen, plan);
  planRestart(settings, target.size.limits, renewal, seen, plan);
  if (const std::optional<DiskMove> move = diskMoveFor(settings, seen)) {
    TRY(checkMayMove(*move, settings, seen));
    plan.restartFor = {"limits.disk"};
    plan.restartsNode = true;
  }
  if (keepsDiskUntilNextStart(settings, seen)) plan.awaitingRestart = {"limits.disk"};
  planPodView(seen, plan);
  const bool keepsOldSize = !plan.awaitingRestart.empty() && target.purpose != Purpose::Restore;
  plan.originalsAfter.kubeletSynced = !settings.empty() || keepsOldSize;

  const bool isOutdated = kubelet.outdated && target.purpose != Purpose::RollBack;
  const bool isInEffect = settings == kubelet.settings && renewal.empty() && kubelet.drifted.empty() && !isOutdated;
  if (isInEffect && plan.restartFor.empty() && !plan.lowerPodView) return {};
  plan.kubelet = {.settings = settings, .restart = !plan.restartFor.empty(), .restartsNode = plan.restartsNode};
  // A restore lifts the limits all the same, and only then fails.
  if (kubelet.readOnly.empty() || target.purpose == Purpose::Restore) return {};
  return api::refuse(api::Reason::KubeletSyncFailed,
                     "{} is read-only in the node, so its kubelet cannot be told of this size; make it writable",
                     kubelet.readOnly);
}

/// With the threshold that the kubelet has of its own, where the size names none.
api::Size asKubeletHasIt(api::Size size, const api::KubeletState& kubelet) {
  const api::Bytes threshold = kubeletSettingsFor(size, kubelet).evictionMemory;
  if (threshold.value > 0) size.kubelet.evictionMemory = threshold;
  return size;
}

}  // namespace

bool NodeUpdate::isShownBy(const api::Node& node) const {
  return node.state.mark == mark &&
         std::ranges::all_of(resources, [&node](const auto& entry) { return node.shown(entry.first) == entry.second; });
}

bool NodePlan::isDone(const api::Size& size, const Observation& seen) const {
  const bool nodeIsDone = seen.node && finishNode.isShownBy(*seen.node) && !labellingFor(size, *seen.node);
  return nodeIsDone && resize.empty() && !kubelet && !seen.record.trial;
}

std::string Hold::text() const {
  if (byKubelet) return byPolicy && needed ? "Policy+Kubelet" : "Kubelet";
  if (!needed) return "NotNeeded";
  return byPolicy ? "Policy" : "Nothing";
}

api::ResourceList allocatableFor(const api::Size& size, const api::Node& node) {
  api::ResourceList allocatable;
  for (const auto& [resource, amount] : resourcesFor(asKubeletHasIt(size, {}), node, {.byKubelet = true})) {
    if (resource.list == api::NodeResource::List::Allocatable && amount) allocatable[resource.resource] = *amount;
  }
  return allocatable;
}

bool needsMachine(const api::Size& size, const Observation& seen) {
  return size.limits.cpus || seen.originals.limits.cpus || size.limits.swap > api::Bytes{};
}

bool needsKubelet(const api::Size& size, const Observation& seen) {
  return seen.originals.kubeletSynced || wantsSync(size);
}

api::Limits wantedLimits(const api::Size& size, const Observation& seen, const ObservedContainer& container) {
  api::Limits wanted = size.limits.orElse(seen.originals.limits);
  // Neither engine can clear a cpuset.
  if (wanted.cpus == api::CpuSet()) wanted.cpus = seen.machine.cpus;
  if (wanted.cpu) wanted.cpu = std::min(*wanted.cpu, container.cpuCeiling);
  if (wanted.swap && seen.host.missingControllers.contains("swap")) wanted.swap = container.limits.swap;
  return wanted;
}

api::Record recordFor(const Target& target, const api::Originals& originals, const api::Meta& binding,
                      const Observation& seen) {
  const bool stands =
      target.failure && api::meaningOf(target.failure->cause.reason).holdOff == api::HoldOff::UntilEdited;
  return {
      .originals = originals,
      .binding = binding.name,
      .bindingUid = binding.uid,
      .failure = stands ? target.failure : std::nullopt,
      .notReadySince = seen.record.empty() && seen.node ? seen.node->state.notReadySince : seen.record.notReadySince};
}

api::Checked<NodePlan> planNode(const Target& target, const Observation& seen) {
  if (seen.node) TRY(checkOwner(*seen.node, seen.owner));
  if (seen.container) TRY(checkRunning(target, seen, *seen.container));
  TRY(checkSupport(target.size, seen));
  TRY(checkKubeletConfig(target.size, seen));

  NodePlan plan{.originalsBefore = seen.originals,
                .originalsAfter = {.containerId = seen.originals.containerId, .engineId = seen.originals.engineId},
                .hold = {.byPolicy = seen.policy},
                .notes = notesOn(target.size, seen)};
  if (seen.container) {
    planLimits(target.size, seen, *seen.container, plan);
    TRY(planKubelet(target, seen, plan));
  }
  plan.continuesTrial = seen.record.trial && seen.record.trial->goal == target.goal() && plan.resize.empty();
  Target resolved = target;
  resolved.size = asKubeletHasIt(target.size, seen.kubelet);
  resolved.previous = asKubeletHasIt(target.previous, seen.kubelet);
  if (seen.node) planResources(resolved, seen, *seen.node, plan);
  plan.guard = guardFor(resolved, seen, plan);
  return plan;
}

}  // namespace nodefit::plan
