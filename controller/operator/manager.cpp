#include "operator/manager.h"

#include "reconcile/observer.h"

namespace nodefit::controller {
namespace {

std::map<std::string_view, std::unique_ptr<kube::WorkQueue>> queueForEachLoop() {
  std::map<std::string_view, std::unique_ptr<kube::WorkQueue>> queues;
  for (const Loop& loop : kLoops) queues[loop.name] = std::make_unique<kube::WorkQueue>(std::string(loop.name));
  return queues;
}

}  // namespace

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
      queues(queueForEachLoop()),
      profiles(client, kProfileStorage, [this](const auto&, const auto&) { triggers.onProfile(); }),
      bindings(client, kBindingStorage,
               [this](const auto& before, const auto& after) { triggers.onBinding(before.get(), after.get()); }),
      pools(client, kPoolStorage, [this](const auto&, const auto&) { triggers.onPool(); }),
      machines(client, kMachineStorage, [this](const auto&, const auto& after) { triggers.onMachine(after.get()); }),
      journals(client, kJournalStorage, [](const auto&, const auto&) {}),
      clusters(client, std::make_shared<KubeCluster>(owner, connection, nodeListener()), nodeListener()),
      inventory(std::move(started)) {
  inventory->setListener([this](const runtime::Container* container) {
    if (container == nullptr) {
      triggers.onAnything();
    } else {
      triggers.onContainer(container->name, container->id);
    }
  });
}

NodeListener Manager::nodeListener() const {
  return [this](const std::string& clusterId, const std::string& nodeName) {
    if (nodeName.empty()) {
      triggers.onAnything();
    } else {
      triggers.onNode(clusterId, nodeName);
    }
  };
}

Result<> Manager::fill(Crds served, const std::stop_token& stop) {
  clusters.own().cache.start();
  if (served >= Crds::OfSizes) {
    profiles.cache.start();
    bindings.cache.start();
  }
  if (served == Crds::All) {
    pools.cache.start();
    machines.cache.start();
  }
  inventory->awaitFirstContact(stop);
  const auto synced = [&]() -> Result<> {
    TRY(clusters.own().cache.synced());
    if (served == Crds::None) return {};
    TRY(profiles.cache.synced());
    TRY(bindings.cache.synced());
    if (served == Crds::OfSizes) return {};
    TRY(pools.cache.synced());
    return machines.cache.synced();
  };
  for (const auto deadline = Clock::now() + std::chrono::minutes(2);;) {
    Result<> state = synced();
    const bool pending = !state && (state.error().retryable() || failedWith(state, ErrorKind::Cancelled));
    if (!pending || Clock::now() > deadline || !sleepFor(Duration(5), stop)) return state;
  }
}

void Manager::awaitPools() {
  poolWaiter_ = std::jthread([this](const std::stop_token& stop) {
    while (sleepFor(std::chrono::seconds(5), stop)) {
      if (servedCrds(client) != Crds::All) continue;
      // A pool that is seen before its Machines would get as many again.
      machines.cache.start();
      if (machines.cache.synced()) break;
    }
    pools.cache.start();
  });
}

Result<> Manager::readOnce(const std::stop_token& stop) {
  TRY(clusters.own().cache.readOnce());
  for (const Result<>& read : {profiles.cache.readOnce(), bindings.cache.readOnce()}) {
    const bool lacksCrd = failedWith(read, ErrorKind::NotFound);
    if (!lacksCrd) TRY(read);
  }
  const Result<> listed = pools.cache.readOnce();
  if (!failedWith(listed, ErrorKind::NotFound) && !failedWith(listed, ErrorKind::Denied)) TRY(listed);
  if (!pools.all().empty()) TRY(machines.cache.readOnce());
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
  poolWaiter_ = {};
  inventory->close();
  clusters.close();
  profiles.cache.stop();
  bindings.cache.stop();
  pools.cache.stop();
  machines.cache.stop();
}

/// A decision reads every binding, and each node that is being sized would ask for several. While many more are to
/// come, those are gathered.
void Manager::enqueue(std::string_view loop, const std::string& key) const {
  constexpr std::size_t kBacklog = 8;
  if ((loop == kProfileLoop || loop == kPoolLoop) && queueOf(kBindingLoop).depth() > kBacklog) {
    queueOf(loop).addAfter(key, Duration(100));
  } else {
    queueOf(loop).add(key);
  }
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
