#include "operator/world.h"

#include "operator/resources.h"

namespace nodefit::controller {

Result<std::unique_ptr<World>> World::connect(const Target& target, const std::stop_token& stop) {
  kube::Connection connection = TRY(kube::loadConnection(target.kubeconfig, target.context));
  const auto endpoints = TRY(runtime::resolveEndpoints(target.runtimeEndpoints));
  kube::Client client(connection);
  const std::stop_callback cancel(stop, [&client] { client.close(); });
  std::string identity = TRY(kube::clusterIdentity(client));
  return std::make_unique<World>(std::move(connection), std::move(identity), endpoints, target.matchUnlabeled);
}

World::World(kube::Connection management, std::string identity, const std::vector<runtime::EngineEndpoint>& endpoints,
             bool matchUnlabeled)
    : connection(std::move(management)),
      owner(std::move(identity)),
      client(connection),
      profiles(client, kProfiles, api::decodeProfile,
               [this](const auto&, const auto&) { profileQueue.add(kAllProfiles); }),
      bindings(client, kBindings, api::decodeBinding,
               [this](const auto& before, const auto& after) { onBinding(before.get(), after.get()); }),
      clusters(client, std::make_shared<Cluster>(owner, connection, nodeListener()), nodeListener()),
      inventory(endpoints, matchUnlabeled, [this](const runtime::Container* container) { onContainer(container); }) {}

NodeListener World::nodeListener() {
  return [this](const std::string& clusterId, const std::string& nodeName) { onNode(clusterId, nodeName); };
}

Result<> World::fill(bool withCrds, const std::stop_token& stop) {
  if (withCrds) {
    profiles.start();
    bindings.start();
  }
  inventory.awaitFirstContact(stop);
  const auto synced = [&]() -> Result<> {
    TRY(clusters.own().nodes.synced());
    if (!withCrds) return {};
    TRY(profiles.synced());
    return bindings.synced();
  };
  for (const auto deadline = Clock::now() + std::chrono::minutes(2);;) {
    Result<> state = synced();
    const bool pending = !state && (state.error().retryable() || failedWith(state, ErrorKind::Cancelled));
    if (!pending || Clock::now() > deadline || !sleepFor(Duration(5), stop)) return state;
  }
}

void World::close() {
  inventory.close();
  client.close();
  clusters.close();
  profiles.stop();
  bindings.stop();
}

void World::onBinding(const api::Binding* before, const api::Binding* after) {
  profileQueue.add(kAllProfiles);
  if (before == nullptr && after == nullptr) return;
  // Our own writes of status and originals need no second look.
  const bool onlyOurs = before != nullptr && after != nullptr && before->meta.uid == after->meta.uid &&
                        before->assignment == after->assignment && before->meta.deletedAt == after->meta.deletedAt &&
                        after->meta.hasFinalizer() && after->conditions.observedGeneration == after->meta.generation;
  if (!onlyOurs) bindingQueue.add((after != nullptr ? after : before)->meta.name);
}

void World::onNode(const std::string& clusterId, const std::string& nodeName) {
  if (nodeName.empty()) {
    onContainer(nullptr);
    return;
  }
  profileQueue.add(kAllProfiles);
  if (const std::string name = api::bindingName(clusterId, nodeName); bindings.find(name)) bindingQueue.add(name);
}

void World::onContainer(const runtime::Container* container) {
  const auto concerns = [container](const api::Binding& binding) {
    const auto isIt = [container](const api::Originals& originals) { return originals.containerId == container->id; };
    return binding.assignment.nodeName == container->name || binding.standing.container == container->name ||
           binding.conditions.verdict.reason == api::Reason::ContainerNotFound ||
           std::ranges::any_of(binding.originals, isIt);
  };
  for (const auto& binding : bindings.all()) {
    if (container == nullptr || concerns(*binding)) bindingQueue.add(binding->meta.name);
  }
  profileQueue.add(kAllProfiles);
}

plan::Fleet World::fleet(plan::Snapshot<api::Profile> candidates) {
  plan::Fleet fleet{.profiles = std::move(candidates), .bindings = bindings.all()};
  std::map<std::optional<api::KubeConfigRef>, api::Judged<std::string>> resolved;
  const auto identify = [&](const std::optional<api::KubeConfigRef>& ref) {
    if (const auto known = resolved.find(ref); known != resolved.end()) return known->second;
    const auto cluster = clusters.resolve(ref);
    if (cluster) fleet.nodes.try_emplace((*cluster)->id, (*cluster)->nodes.all());
    return resolved[ref] = cluster ? api::Judged<std::string>((*cluster)->id) : std::unexpected(cluster.error());
  };
  for (const auto& profile : fleet.profiles) {
    fleet.clusterOfProfile[profile->meta.name] = identify(profile->spec.kubeConfig);
  }
  for (const auto& binding : fleet.bindings) std::ignore = identify(binding->assignment.kubeConfig);
  std::set<api::KubeConfigRef> refs;
  for (const auto& [ref, cluster] : resolved) {
    if (ref) refs.insert(*ref);
  }
  clusters.retainOnly(refs);

  fleet.pinnedContainers = [this](const std::string& engineId) { return inventory.pinnedContainers(engineId); };
  fleet.locate = [this](const api::Node& node) -> api::Judged<plan::Placement> {
    const auto [engine, container] = TRY(inventory.locate(node));
    auto machine = TRY(api::blame(api::Reason::RuntimeUnavailable, engine->machine(*container)));
    return plan::Placement{engine->host().engineId, container->id, std::move(machine)};
  };
  return fleet;
}

plan::Fleet World::settledFleet(const plan::Snapshot<api::Profile>& candidates, const std::stop_token& stop) {
  const auto isConnecting = [](const auto& cluster) {
    return !cluster && cluster.error().reason == api::Reason::Progressing;
  };
  for (;;) {
    plan::Fleet current = fleet(candidates);
    const bool waiting =
        std::ranges::any_of(current.clusterOfProfile, [&](const auto& entry) { return isConnecting(entry.second); }) ||
        std::ranges::any_of(current.bindings,
                            [&](const auto& binding) { return isConnecting(clusters.resolve(binding->assignment)); });
    if (!waiting || !sleepFor(Duration(20), stop)) return current;
  }
}

}  // namespace nodefit::controller
