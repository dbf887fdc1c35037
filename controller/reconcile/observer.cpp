#include "reconcile/observer.h"

#include "nodefit/plan/node/health.h"
#include "nodefit/plan/node/previous_size.h"
#include "nodefit/plan/node/support.h"
#include "nodefit/plan/node/trial.h"

namespace nodefit::controller {

using api::Checked;
using api::Reason;
using api::withReason;

namespace {

constexpr auto kFreshFor = std::chrono::minutes(4);

Result<> observeRecord(ObservedNode& node, const api::Binding& binding, plan::ReconcileState& state, Time now) {
  plan::Observation& seen = node.seen;
  const api::Originals* listed = binding.originalsOf(node.container->id());
  if (listed != nullptr) seen.originals = *listed;
  const std::optional<plan::CachedProbe> earlier = std::exchange(state.probe, std::nullopt);
  const bool isFresh = earlier && earlier->run == seen.run() && now <= earlier->expiry &&
                       earlier->record.originals.containerId == node.container->id();
  const bool isTrusted = isFresh && !binding.meta.deletedAt && plan::looksUndisturbed(binding, seen);
  seen.record = isTrusted ? earlier->record : TRY(node.container->loadRecord());
  const bool isUnchanged = isFresh && seen.record == earlier->record;
  state.probe = isUnchanged ? *earlier : plan::CachedProbe{seen.run(), now + kFreshFor, seen.record};

  seen.originals = listed != nullptr ? listed->orElse(seen.record.originals) : seen.record.originals;
  // The Node's resources carry over from a container that this one replaced.
  if (seen.originals.resources.empty() && !binding.originals.empty()) {
    seen.originals.resources = binding.originals.back().resources;
  }
  return {};
}

Checked<plan::Placement> placeNode(Engines& engines, const plan::NodeToPlace& wanted) {
  const std::shared_ptr<NodeContainer> container = TRY(engines.locate(*wanted.node));
  plan::Placement placement{.host = container->host(), .containerId = container->id()};
  if (wanted.pinned) placement.machine = TRY(withReason(Reason::RuntimeUnavailable, container->machine()));
  return placement;
}

}  // namespace

void placeNodes(Engines& engines, plan::Fleet& fleet) {
  const auto place = [&](const plan::NodeToPlace& wanted) {
    Checked<plan::Placement> placement = placeNode(engines, wanted);
    if (placement && !fleet.pinnedContainers.contains(placement->host.engineId)) {
      fleet.pinnedContainers[placement->host.engineId] = engines.pinnedContainers(placement->host.engineId);
    }
    return placement;
  };
  for (const auto& [name, wanted] : plan::nodesToPlace(fleet)) fleet.placements[name] = place(wanted);
  if (const std::optional<plan::NodeToPlace> wanted = plan::nodeToPlaceWorkersBy(fleet)) {
    fleet.placementOfWorkers = place(*wanted);
  }
}

plan::Fleet observeFleet(const Environment& environment, plan::Snapshot<api::Profile> profiles) {
  plan::Fleet fleet{.profiles = std::move(profiles),
                    .bindings = environment.bindings.all(),
                    .ownClusterId = environment.owner,
                    .pools = environment.pools.all(),
                    .machines = environment.machines.all()};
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
  if (!fleet.pools.empty()) std::ignore = identify(std::nullopt);
  std::set<api::KubeConfigRef> refs;
  for (const auto& [ref, cluster] : resolved) {
    if (ref) refs.insert(*ref);
  }
  environment.clusters.retainOnly(refs);
  placeNodes(environment.engines, fleet);
  return fleet;
}

Checked<ObservedNode> findNode(const Environment& environment, const api::Binding& binding, plan::ReconcileState& state,
                               Time now) {
  const std::string& name = binding.assignment.nodeName;
  ObservedNode node{.cluster = TRY(environment.clusters.resolve(binding.assignment)),
                    .seen = {.owner = environment.owner, .clusterId = binding.assignment.clusterId}};
  // The cache may lack a write of ours that got no answer, or one of the process before us.
  if (!state.probe) {
    const auto read = readNode(*node.cluster, name);
    if (read && !*read) return api::refuse(Reason::Progressing, "the Node has been deleted");
    if (!read) node.unread = read.error();
  }
  const NodePointer cached = node.cluster->node(name);
  if (!cached) return api::refuse(Reason::Progressing, "the Node has been deleted");
  node.seen.node = *cached;
  TRY(plan::checkOwner(*cached, environment.owner));
  node.container = TRY(environment.engines.locate(*cached));
  TRY(observeFromOutside(node, binding, state, now));
  return node;
}

std::optional<plan::CachedProbe> quickProbeOf(Engines& engines, const api::Node& node, const api::Binding& binding,
                                              Time now) {
  if (!api::isReady(binding.currentCondition().reason)) return std::nullopt;
  const std::shared_ptr<NodeContainer> container = engines.locate(node).value_or(nullptr);
  const api::Originals* listed = container ? binding.originalsOf(container->id()) : nullptr;
  if (listed == nullptr || !listed->kubeletSynced) return std::nullopt;
  const Result<plan::ObservedContainer> inspected = container->inspect();
  if (!inspected || !inspected->running) return std::nullopt;
  const auto seen = container->quickProbe();
  if (!seen) return std::nullopt;
  return plan::CachedProbe{inspected->startedAt, now + kFreshFor, seen->first, seen->second};
}

Checked<std::optional<api::Node>> readNode(Cluster& cluster, const std::string& nodeName) {
  const Result<> refreshed = cluster.refresh(nodeName);
  if (failedWith(refreshed, ErrorKind::NotFound)) return std::nullopt;
  TRY(withReason(Reason::ClusterUnreachable, refreshed));
  const NodePointer node = cluster.node(nodeName);
  return node ? std::optional(*node) : std::nullopt;
}

Checked<> observeFromOutside(ObservedNode& node, const api::Binding& binding, plan::ReconcileState& state, Time now) {
  plan::Observation& seen = node.seen;
  seen.host = node.container->host();
  TRY(inspectAgain(node));
  TRY(withReason(Reason::RuntimeUnavailable, observeRecord(node, binding, state, now)));
  if (plan::isInherited(binding, seen) && seen.originals.kubeletSynced) {
    seen.kubelet.settings = TRY(withReason(Reason::RuntimeUnavailable, node.container->readKubeletSettings()));
  }
  return {};
}

Checked<> inspectAgain(ObservedNode& node) {
  plan::ObservedContainer container = TRY(withReason(Reason::RuntimeUnavailable, node.container->inspect()));
  if (container.limits.cpus == api::CpuSet()) container.limits.cpus = node.seen.machine.cpus;
  node.seen.container = std::move(container);
  return {};
}

Checked<> observeFromInside(ObservedNode& node, const api::Size& size, plan::ReconcileState& state) {
  plan::Observation& seen = node.seen;
  if (node.unread) return std::unexpected(*node.unread);
  if (!seen.container) return {};
  if (!seen.container->limitsKnown) return api::refuse(Reason::NodeUnresponsive, "the node");
  if (plan::needsMachine(size, seen)) {
    seen.machine = *TRY(withReason(Reason::RuntimeUnavailable, node.container->machine()));
    std::optional<api::CpuSet>& cpus = seen.container->limits.cpus;
    if (cpus == api::CpuSet()) cpus = seen.machine.cpus;
  }
  if (!plan::needsKubelet(size, seen)) return {};
  if (state.probe && state.probe->kubelet) {
    seen.kubelet = *state.probe->kubelet;
    return {};
  }
  const int minor = seen.node ? seen.node->state.kubeletMinor : 0;
  seen.kubelet = TRY(withReason(Reason::RuntimeUnavailable, node.container->probeKubelet(minor)));
  if (state.probe) state.probe->kubelet = seen.kubelet;
  return {};
}

Checked<plan::Observation> observeForReport(const api::Node& node, NodeContainer& container,
                                            const api::Binding* binding) {
  plan::Observation seen{.node = node, .host = container.host()};
  seen.container = TRY(withReason(Reason::RuntimeUnavailable, container.inspect()));
  const api::Originals* listed = binding != nullptr ? binding->originalsOf(container.id()) : nullptr;
  if (listed != nullptr) seen.originals = *listed;
  if (node.state.saysItIsNotReady) seen.record = TRY(withReason(Reason::RuntimeUnavailable, container.loadRecord()));
  if (!seen.originals.kubeletSynced || seen.run() == WallTime()) return seen;
  const Result<api::KubeletState> kubelet = container.probeKubelet(node.state.kubeletMinor);
  if (failedWith(kubelet, ErrorKind::Stuck)) return std::unexpected(plan::judgeSilence(seen, {}, "the node"));
  seen.kubelet = TRY(withReason(Reason::RuntimeUnavailable, kubelet));
  return seen;
}

plan::RestoreFault observeRestored(NodeContainer& container, const NodePointer& node) {
  const Result<plan::ObservedContainer> inspected = container.inspect();
  if (inspected && !inspected->running) return {};
  const Result<api::KubeletState> kubelet = container.probeKubelet(0);
  if (!kubelet) return {"its kubelet cannot be probed: " + kubelet.error().message};
  plan::Observation seen{.kubelet = *kubelet};
  if (inspected) seen.container = *inspected;
  if (node) seen.node = *node;
  return plan::faultAfterRestore(seen);
}

Checked<plan::Load> observeLoad(const ObservedNode& node, const plan::ReadLoad& wanted) {
  const plan::ShrinkGuard& guard = wanted.guard;
  plan::Load load;
  if (guard.needsPods() && node.seen.node) {
    const auto read = wanted.isFinal ? &Cluster::pods : &Cluster::recentPods;
    load.pods = TRY(withReason(Reason::ClusterUnreachable, std::invoke(read, *node.cluster, node.seen.node->name)));
  }
  if (guard.needsUsage()) load.usage = TRY(withReason(Reason::RuntimeUnavailable, node.container->usage(load.pods)));
  if (!guard.ofAgent.empty()) {
    load.preflight = TRY(withReason(Reason::RuntimeUnavailable, node.container->preflight(guard.ofAgent)));
  }
  return load;
}

}  // namespace nodefit::controller
