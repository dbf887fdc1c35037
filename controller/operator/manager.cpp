#include "operator/manager.h"

#include "operator/resources.h"
#include "reconcile/observer.h"

namespace nodefit::controller {

Result<std::unique_ptr<Manager>> Manager::connect(const Target& target, const std::stop_token& stop) {
  kube::Connection connection = TRY(kube::loadConnection(target.kubeconfig, target.context));
  // The engines are listed while the API server is greeted.
  auto inventory = std::make_unique<runtime::Inventory>(TRY(runtime::resolveEndpoints(target.runtimeEndpoints)),
                                                        target.matchUnlabeled);
  kube::Client client(connection);
  const std::stop_callback cancel(stop, [&client] { client.close(); });
  std::string identity = TRY(kube::clusterIdentity(client));
  return std::make_unique<Manager>(std::move(connection), std::move(identity), std::move(inventory));
}

Manager::Manager(kube::Connection management, std::string identity, std::unique_ptr<runtime::Inventory> started)
    : connection(std::move(management)),
      owner(std::move(identity)),
      client(connection),
      profiles(client, kProfiles, api::decodeProfile,
               [this](const auto&, const auto&) { profileQueue.add(kAllProfiles); }),
      bindings(client, kBindings, api::decodeBinding,
               [this](const auto& before, const auto& after) { onBinding(before.get(), after.get()); }),
      clusters(client, std::make_shared<KubeCluster>(owner, connection, nodeListener()), nodeListener()),
      inventory(std::move(started)) {
  inventory->setListener([this](const runtime::Container* container) { onContainer(container); });
}

NodeListener Manager::nodeListener() {
  return [this](const std::string& clusterId, const std::string& nodeName) { onNode(clusterId, nodeName); };
}

Result<> Manager::fill(bool withCrds, const std::stop_token& stop) {
  clusters.own().cache.start();
  if (withCrds) {
    profiles.start();
    bindings.start();
  }
  inventory->awaitFirstContact(stop);
  const auto synced = [&]() -> Result<> {
    TRY(clusters.own().cache.synced());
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

Result<> Manager::readOnce(const std::stop_token& stop) {
  TRY(clusters.own().cache.readOnce());
  for (const Result<>& read : {profiles.readOnce(), bindings.readOnce()}) {
    const bool lacksCrd = failedWith(read, ErrorKind::NotFound);
    if (!lacksCrd) TRY(read);
  }
  inventory->awaitFirstContact(stop);
  return {};
}

void Manager::cancel() {
  inventory->cancel();
  client.close();
  clusters.cancel();
}

Manager::~Manager() {
  onStop_.reset();
  cancel();
  inventory->close();
  clusters.close();
  profiles.stop();
  bindings.stop();
}

/// A decision reads every binding, and each node that is being sized would ask for several. While many more are to
/// come, those are gathered.
void Manager::decideAgain() {
  constexpr std::size_t kBacklog = 8;
  if (bindingQueue.depth() > kBacklog) {
    profileQueue.addAfter(kAllProfiles, Duration(100));
  } else {
    profileQueue.add(kAllProfiles);
  }
}

void Manager::onBinding(const api::Binding* before, const api::Binding* after) {
  decideAgain();
  if (before == nullptr && after == nullptr) return;
  if (plan::needsALook(before, after)) bindingQueue.add((after != nullptr ? after : before)->meta.name);
}

void Manager::onNode(const std::string& clusterId, const std::string& nodeName) {
  if (nodeName.empty()) {
    onContainer(nullptr);
    return;
  }
  decideAgain();
  if (const std::string name = api::bindingName(clusterId, nodeName); bindings.find(name)) bindingQueue.add(name);
}

void Manager::onContainer(const runtime::Container* container) {
  const auto concerns = [container](const api::Binding& binding) {
    return binding.assignment.nodeName == container->name || binding.status.container == container->name ||
           binding.conditions.ready.reason == api::Reason::ContainerNotFound || binding.lists(container->id);
  };
  for (const auto& binding : bindings.all()) {
    if (container == nullptr || concerns(*binding)) bindingQueue.add(binding->meta.name);
  }
  decideAgain();
}

plan::Fleet Manager::settledFleet(const plan::Snapshot<api::Profile>& candidates, const std::stop_token& stop) {
  const auto isConnecting = [](const auto& cluster) { return api::refusedAs(cluster, api::Reason::Progressing); };
  for (;;) {
    plan::Fleet current = observeFleet(environment, candidates);
    const bool waiting =
        std::ranges::any_of(current.clusterOfProfile, [&](const auto& entry) { return isConnecting(entry.second); }) ||
        std::ranges::any_of(current.bindings,
                            [&](const auto& binding) { return isConnecting(clusters.resolve(binding->assignment)); });
    if (!waiting || !sleepFor(Duration(20), stop)) return current;
  }
}

}  // namespace nodefit::controller
