#include "operator/node_sizer.h"

#include "nodefit/capacity/node_status.h"
#include "nodefit/runtime/originals_file.h"
#include "nodefit/telemetry/log.h"

namespace nodefit::controller {

using api::blame;
using api::Judged;
using api::Reason;

Judged<NodeSizer::Outcome> NodeSizer::converge(const plan::Goal& goal) {
  plan::Observation seen = TRY(observe(subject_, goal.size, kubelet_));
  if (seen.container) enforced_ = seen.container->limits;
  if (subject_.node && !goal.size.advertisedCapacity().empty()) {
    seen.policy = TRY(blame(Reason::ClusterUnreachable, subject_.cluster->policy.ensure(subject_.node->name)));
  }
  plan::NodePlan plan = TRY(plan::planNode(goal, seen));
  TRY(carryOut(plan));
  return Outcome{std::move(seen), std::move(plan)};
}

Judged<> NodeSizer::carryOut(const plan::NodePlan& plan) {
  const capacity::RestartSlots::Slot slot = plan.kubelet ? hooks_.takeRestartSlot() : nullptr;
  if (plan.kubelet && !slot) return api::refuse(Reason::Progressing, "waiting for its turn to restart the kubelet");

  TRY(checkGuard(subject_, plan.guard));
  TRY(storeOriginals(plan.originalsBefore));
  if (plan.lowerNode) {
    TRY(writeNode(*plan.lowerNode));
    TRY(checkGuard(subject_, plan.guard));
  }
  if (subject_.container && !plan.resize.empty()) TRY(resizeContainer(*subject_.container, plan.resize));
  if (subject_.container && plan.kubelet) TRY(restartKubelet(*subject_.container, *plan.kubelet));
  if (subject_.node) TRY(writeNode(plan.finishNode));
  return storeOriginals(plan.originalsAfter);
}

Judged<> NodeSizer::requireLease() const {
  if (hooks_.mayWrite()) return {};
  return api::refuse(Reason::Progressing, "the Lease is no longer ours");
}

Judged<> NodeSizer::storeOriginals(const api::Originals& originals) {
  TRY(requireLease());
  if (subject_.container && originals != subject_.originals) {
    TRY(blame(Reason::RuntimeUnavailable, runtime::storeOriginals(*subject_.container, originals)));
  }
  subject_.originals = originals;
  return hooks_.record(originals);
}

Judged<> NodeSizer::writeNode(const plan::NodeTarget& target) {
  Cluster& cluster = *subject_.cluster;
  // A kubelet that has just restarted may have reported already.
  const auto latest = cluster.nodes.find(subject_.node->name);
  if (!latest || latest->state.uid != subject_.node->state.uid) {
    return api::refuse(Reason::Progressing, "the Node has been deleted");
  }
  if (latest->state.mark == subject_.node->state.mark) subject_.node = latest;
  if (target.isShownBy(*subject_.node)) return {};

  TRY(requireLease());
  subject_.node = TRY(blame(
      Reason::ClusterUnreachable,
      cluster.nodes.remember(capacity::writeFigures(cluster.client, *subject_.node, target.mark, target.figures))));
  if (target.mark.empty() || target.isShownBy(*subject_.node)) return {};
  return api::refuse(
      Reason::CapacityNotHeld,
      "the API server stored other figures than those written; look for another policy or webhook on nodes/status");
}

Judged<> NodeSizer::resizeContainer(const runtime::NodeContainer& container, const api::Limits& changes) {
  const runtime::Engine& engine = *container.engine;
  TRY(requireLease());
  const Result<> resized = engine.resize(*container.container, enforced_, changes);
  const bool lowers = (changes.memory && (changes.memory < enforced_.memory || changes.swap < enforced_.swap)) ||
                      (changes.cpu && changes.cpu < enforced_.cpu);
  if (failedWith(resized, ErrorKind::Failed) && lowers && engine.host().cgroupVersion == 1) {
    log::info("the engine refused a shrink",
              {{"container", container.container->name}, {"error", resized.error().message}});
    return api::refuse(
        Reason::ShrinkBlocked,
        "the engine refused {}: cgroup v1 allows no limit below the memory in use or a pod's CPU limit; stop "
        "some pods, or raise the size",
        changes.text());
  }
  TRY(blame(failedWith(resized, ErrorKind::Invalid) ? Reason::Unsupported : Reason::RuntimeUnavailable, resized));

  const runtime::Container after =
      TRY(blame(Reason::RuntimeUnavailable, engine.api().inspect(container.container->id)));
  enforced_ = TRY(blame(Reason::RuntimeUnavailable, engine.enforcedLimits(after)));
  if (const api::Limits unmet = api::unmetLimits(changes, enforced_); !unmet.empty()) {
    return api::refuse(Reason::RuntimeUnavailable, "the engine accepted {}, but reads back {}; see `nodefit doctor`",
                       unmet.text(), enforced_.alsoIn(unmet).text());
  }
  log::info("resized a container", {{"container", after.name}, {"limits", changes.text()}});
  return {};
}

Judged<> NodeSizer::restartKubelet(const runtime::NodeContainer& container, const std::string& settings) {
  TRY(requireLease());
  const api::Bytes disk = std::exchange(kubelet_.state, std::nullopt).value_or(api::KubeletState{}).disk;
  TRY(capacity::syncKubelet(container, settings, /*nodeIsDeleted=*/subject_.cluster && !subject_.node));
  kubelet_.state = {.settings = settings, .disk = disk};
  log::info("synced a kubelet", {{"container", container.container->name}});
  return {};
}

Judged<> NodeSizer::removeStartupTaint() {
  if (!subject_.node->state.unsizedTaint) return {};
  TRY(requireLease());
  Cluster& cluster = *subject_.cluster;
  TRY(blame(Reason::ClusterUnreachable,
            cluster.nodes.remember(capacity::removeUnsizedTaint(cluster.client, subject_.node->name))));
  return {};
}

}  // namespace nodefit::controller
