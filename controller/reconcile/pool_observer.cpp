#include "reconcile/pool_observer.h"

#include "nodefit/plan/node/kubelet_rules.h"
#include "nodefit/plan/node/support.h"
#include "reconcile/observer.h"

namespace nodefit::controller {

Result<std::map<std::string, plan::Occupancy>> observeOccupancies(Cluster& cluster,
                                                                  const plan::Snapshot<api::Machine>& machines) {
  std::map<std::string, api::Pods> pods;
  for (const auto& machine : machines) pods[machine->nodeName()] = TRY(cluster.pods(machine->nodeName()));
  // A volume is made before its pod runs, so in this order none is missed.
  const std::vector<api::Volume> volumes = TRY(cluster.volumes());
  std::map<std::string, plan::Occupancy> occupancies;
  for (auto& [name, onNode] : pods) occupancies[name] = plan::occupancyOf(name, std::move(onNode), volumes);
  return occupancies;
}

Result<plan::PoolPlan> observePoolPlan(const Environment& environment, const api::Pool& pool, const plan::Fleet& fleet,
                                       const plan::Decision& decision) {
  if (plan::surplusOf(pool, fleet) == 0) return plan::planPool(pool, fleet, decision, {});
  const std::shared_ptr<Cluster> cluster = TRY(environment.ownCluster());
  return plan::planPool(pool, fleet, decision, TRY(observeOccupancies(*cluster, fleet.machinesOf(pool))));
}

api::Checked<> observeMachine(const Environment& environment, const plan::KindCluster& kind,
                              plan::MachineObservation& seen) {
  const std::shared_ptr<Cluster> cluster = TRY(environment.clusters.resolve(std::nullopt));
  const std::string name = seen.machine.nodeName();
  seen.pool = environment.pools.find(seen.machine.pool);
  seen.controlPlane = kind.controlPlane;
  seen.container =
      TRY(api::withReason(api::Reason::RuntimeUnavailable, environment.provisioner.inspect(kind, seen.machine)));
  seen.binding = environment.bindings.find(api::bindingName(cluster->id(), name));
  seen.node = cluster->node(name);
  if (!plan::needsFreshNode(seen)) return {};
  const std::optional<api::Node> node = TRY(readNode(*cluster, name));
  seen.node = node ? std::make_shared<const api::Node>(*node) : nullptr;
  return {};
}

api::Condition presentCondition(const Environment& environment, const plan::Fleet& fleet, const api::Machine& machine) {
  const api::Checked<plan::KindCluster> kind = plan::kindClusterOf(fleet.ownNodes(), fleet.machines);
  if (!kind) return kind.error();
  plan::MachineObservation seen{.machine = machine};
  if (const api::Checked<> observed = observeMachine(environment, *kind, seen); !observed) return observed.error();
  const plan::MachineStep step = plan::nextStep(seen, std::chrono::system_clock::now());
  const bool hasWorkToDo = step.action != plan::MachineAction::Rest;
  return hasWorkToDo && !api::isFault(step.condition.reason) ? api::Condition{} : step.condition;
}

api::Checked<plan::Birth> observeBirth(const Environment& environment, const plan::KindCluster& cluster,
                                       const plan::DesiredBinding& expected, ModelKubelet& modelKubelet) {
  using enum api::Reason;
  const api::Size size = expected.goal();
  const std::shared_ptr<NodeContainer> model = TRY(environment.engines.locate(*cluster.model));
  plan::Observation seen{.host = model->host()};
  if (plan::usesPolicy(size)) {
    const std::shared_ptr<Cluster> own = TRY(environment.clusters.resolve(std::nullopt));
    seen.policy = TRY(api::withReason(ClusterUnreachable, own->expectPolicy()));
  }
  if (plan::needsMachine(size, seen)) seen.machine = *TRY(api::withReason(RuntimeUnavailable, model->machine()));
  if (plan::wantsSync(size)) {
    const auto probe = [&] { return model->probeKubelet(cluster.model->state.kubeletMinor); };
    seen.kubelet = TRY(api::withReason(RuntimeUnavailable, modelKubelet.get(model->id(), probe)));
  }
  return plan::planBirth(expected, seen);
}

api::Checked<> observeHostRoom(const Environment& environment, const plan::KindCluster& cluster,
                               std::int64_t newWorkers) {
  const plan::HostRoom room =
      TRY(api::withReason(api::Reason::RuntimeUnavailable, environment.provisioner.measureHost(cluster)));
  return plan::checkHostRoom(room, newWorkers);
}

}  // namespace nodefit::controller
