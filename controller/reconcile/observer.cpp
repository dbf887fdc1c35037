#include "reconcile/observer.h"

#include "nodefit/plan/restored.h"
#include "nodefit/plan/support.h"

namespace nodefit::controller {

using api::Checked;
using api::Reason;
using api::withReason;

namespace {

Checked<plan::Placement> placeNode(Engines& engines, const plan::NodeToPlace& wanted) {
  const std::shared_ptr<NodeContainer> container = TRY(engines.locate(*wanted.node));
  plan::Placement placement{.host = container->host(), .containerId = container->id()};
  if (wanted.pinned) placement.machine = TRY(withReason(Reason::RuntimeUnavailable, container->machine()));
  return placement;
}

/// A change that was cut short may have left either of the two records with more than the other.
Result<> observeOriginals(ObservedNode& node, const api::Binding& binding, plan::NodeHistory& history) {
  plan::Observation& seen = node.seen;
  const api::Originals* listed = binding.originalsOf(node.container->id());
  const bool isListed = listed != nullptr;
  if (isListed) seen.copy = seen.originals = *listed;
  // Reading the copy costs more than a resize, so it is done only when there is cause.
  if (isListed && !history.copyInDoubt && !binding.meta.deletedAt && !plan::looksRestored(seen)) return {};
  seen.copy = TRY(node.container->loadOriginals());
  seen.originals = isListed ? listed->orElse(seen.copy) : seen.copy;
  // The Node's figures carry over from a container that this one replaced.
  if (seen.originals.figures.empty() && !binding.originals.empty()) {
    seen.originals.figures = binding.originals.back().figures;
  }
  history.copyInDoubt = !isListed || seen.copy != *listed;
  return {};
}

Result<> observeKubelet(ObservedNode& node, plan::NodeHistory& history, Time now) {
  constexpr auto kFreshFor = std::chrono::minutes(4);
  plan::Observation& seen = node.seen;
  const bool wasRestored = seen.copyIsMissing() && seen.originals.kubeletSynced;
  if (!history.kubelet || history.kubeletOfRun != seen.run() || now > history.kubeletExpiry || wasRestored) {
    history.kubelet.reset();
    history.kubelet = TRY(node.container->probeKubelet(seen.node ? seen.node->state.kubeletMinor : 0));
    history.kubeletOfRun = seen.run();
    history.kubeletExpiry = now + kFreshFor;
  }
  seen.kubelet = history.kubelet.value_or(api::KubeletState{});
  return {};
}

}  // namespace

plan::Fleet observeFleet(const Environment& environment, plan::Snapshot<api::Profile> profiles) {
  plan::Fleet fleet{.profiles = std::move(profiles), .bindings = environment.store.bindings()};
  std::map<std::optional<api::KubeConfigRef>, Checked<std::string>> resolved;
  const auto identify = [&](const std::optional<api::KubeConfigRef>& ref) {
    if (const auto known = resolved.find(ref); known != resolved.end()) return known->second;
    const auto cluster = environment.clusters.resolve(ref);
    if (cluster) fleet.nodes.try_emplace((*cluster)->id(), (*cluster)->nodes());
    return resolved[ref] = cluster ? Checked<std::string>((*cluster)->id()) : std::unexpected(cluster.error());
  };
  for (const auto& profile : fleet.profiles) {
    fleet.clusterOfProfile[profile->meta.name] = identify(profile->spec.kubeConfig);
  }
  for (const auto& binding : fleet.bindings) std::ignore = identify(binding->assignment.kubeConfig);
  std::set<api::KubeConfigRef> refs;
  for (const auto& [ref, cluster] : resolved) {
    if (ref) refs.insert(*ref);
  }
  environment.clusters.retainOnly(refs);

  for (const auto& [name, wanted] : plan::nodesToPlace(fleet)) {
    const Checked<plan::Placement>& placement = fleet.placements[name] = placeNode(environment.engines, wanted);
    if (!placement || fleet.pinnedContainers.contains(placement->host.engineId)) continue;
    fleet.pinnedContainers[placement->host.engineId] = environment.engines.pinnedContainers(placement->host.engineId);
  }
  return fleet;
}

Checked<ObservedNode> findNode(const Environment& environment, const api::Binding& binding,
                               plan::NodeHistory& history) {
  ObservedNode node{.cluster = TRY(environment.clusters.resolve(binding.assignment)),
                    .seen = {.owner = environment.owner}};
  node.seen.node = TRY(observeNode(*node.cluster, binding.assignment.nodeName, history));
  if (!node.seen.node) return api::refuse(Reason::Progressing, "the Node has been deleted");
  TRY(plan::checkOwner(*node.seen.node, environment.owner));
  node.container = TRY(environment.engines.locate(*node.seen.node));
  TRY(observeFromOutside(node, binding, history));
  return node;
}

Checked<std::optional<api::Node>> observeNode(Cluster& cluster, const std::string& nodeName,
                                              plan::NodeHistory& history) {
  if (history.nodeInDoubt) {
    const Result<> refreshed = cluster.refresh(nodeName);
    if (failedWith(refreshed, ErrorKind::NotFound)) return std::nullopt;
    // A control plane on trial must be reached through the engine, whatever its API server does.
    if (!history.onTrialSince) TRY(withReason(Reason::ClusterUnreachable, refreshed));
    history.nodeInDoubt = !refreshed;
  }
  const NodePointer node = cluster.node(nodeName);
  return node ? std::optional(*node) : std::nullopt;
}

Checked<> observeFromOutside(ObservedNode& node, const api::Binding& binding, plan::NodeHistory& history) {
  plan::Observation& seen = node.seen;
  seen.host = node.container->host();
  seen.container = TRY(withReason(Reason::RuntimeUnavailable, node.container->inspect()));
  TRY(withReason(Reason::RuntimeUnavailable, observeOriginals(node, binding, history)));
  if (plan::isInherited(binding, seen) && seen.originals.kubeletSynced) {
    seen.kubelet.settings = TRY(withReason(Reason::RuntimeUnavailable, node.container->readKubeletSettings()));
  }
  return {};
}

Checked<> observeFromInside(ObservedNode& node, const api::Size& size, plan::NodeHistory& history, Time now) {
  plan::Observation& seen = node.seen;
  if (!seen.container) return {};
  if (!seen.container->limitsKnown) return api::refuse(Reason::NodeStarved, "the node");
  if (plan::needsMachine(size, seen)) {
    seen.machine = *TRY(withReason(Reason::RuntimeUnavailable, node.container->machine()));
    std::optional<api::CpuSet>& cpus = seen.container->limits.cpus;
    if (cpus == api::CpuSet()) cpus = seen.machine.cpus;
  }
  if (!plan::needsKubelet(size, seen)) return {};
  return withReason(Reason::RuntimeUnavailable, observeKubelet(node, history, now));
}

std::string observeRestored(NodeContainer& container) {
  const Result<plan::ObservedContainer> inspected = container.inspect();
  if (inspected && !inspected->running) return "";
  const Result<api::KubeletState> kubelet = container.probeKubelet(0);
  return kubelet ? plan::faultAfterRestore(*kubelet) : "its kubelet cannot be looked at: " + kubelet.error().message;
}

Checked<plan::Load> observeLoad(const ObservedNode& node, bool pods, bool usage) {
  plan::Load load;
  if (pods && node.seen.node) {
    load.pods = TRY(withReason(Reason::ClusterUnreachable, node.cluster->pods(node.seen.node->name)));
  }
  if (usage) load.usage = TRY(withReason(Reason::RuntimeUnavailable, node.container->usage(load.pods)));
  return load;
}

Checked<> checkGuard(const ObservedNode& node, const plan::ShrinkGuard& guard) {
  return guard.check(TRY(observeLoad(node, guard.needsPods(), guard.needsUsage())));
}

}  // namespace nodefit::controller
