#include "nodefit/plan/fleet/pool_plan.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

std::int64_t replicasWanted(const api::Pool& pool) { return pool.meta.deletedAt ? 0 : pool.spec.wantedReplicas(); }

void planRemovals(const api::Pool& pool, const Fleet& fleet, const std::map<std::string, Occupancy>& occupancies,
                  PoolPlan& plan) {
  const auto occupancyOn = [&occupancies](const api::Machine& machine) {
    // A worker that does not exist yet has no data, though the volume of an earlier one may still name its Node.
    if (!machine.status.hasNode && machine.status.containerId.empty()) return Occupancy();
    const auto found = occupancies.find(machine.nodeName());
    return found == occupancies.end() ? Occupancy() : found->second;
  };
  // The marked first, then those that never joined, then the emptiest, and of those the last by name.
  const auto claimToStay = [&](const std::shared_ptr<const api::Machine>& machine) {
    const Occupancy occupancy = occupancyOn(*machine);
    const auto pods = std::ranges::count(occupancy.pods, api::Pod::Kind::Movable, &api::Pod::kind);
    return std::tuple(!machine->isMarkedForDeletion, !occupancy.volumes.empty() && !machine->mayDeleteVolumes,
                      machine->status.hasNode, pods, -std::ssize(machine->meta.name));
  };
  Snapshot<api::Machine> machines = fleet.machinesOf(pool);
  std::ranges::sort(machines, [&](const auto& one, const auto& other) {
    return std::pair(claimToStay(one), other->meta.name) < std::pair(claimToStay(other), one->meta.name);
  });
  machines.resize(surplusOf(pool, fleet));
  for (const auto& machine : machines) {
    const api::Checked<> mayGo = checkHoldsNoData(*machine, &pool, occupancyOn(*machine));
    (mayGo ? plan.toRemove : plan.keptForVolumes).push_back(machine);
    if (mayGo || plan.refusal) continue;
    plan.refusal = {mayGo.error().reason, fmt::format("worker {}: {}", machine->nodeName(), mayGo.error().message)};
  }
}

api::Condition refusalToGrow(const api::Pool& pool, std::int64_t fitting, const api::Condition& obstacle) {
  if (obstacle.reason == api::Reason::Unsupported) return obstacle;
  return {obstacle.reason, fmt::format("it has room for {}, and not for {}: {}", counted(fitting, "worker"),
                                       pool.spec.mostReplicas(), obstacle.message)};
}

api::Condition conditionOfPool(const api::Pool& pool, const Snapshot<api::Machine>& machines, const PoolPlan& plan,
                               const PoolSummary& counts) {
  if (!pool.problems.empty() && !pool.meta.deletedAt) return api::describeProblems(pool.problems);
  const std::string tally =
      fmt::format("{} of {} ready", counts.readyReplicas, counted(replicasWanted(pool), "worker"));
  std::optional<api::Condition> worst;
  bool isUnderWay = !plan.toCreate.empty() || !plan.toRemove.empty();
  for (const auto& machine : machines) {
    const auto [reason, message] = conditionOf(*machine);
    isUnderWay |= api::isInProgress(reason);
    const bool isWorse = !worst || api::meaningOf(reason).rank > api::meaningOf(worst->reason).rank;
    if (api::isReady(reason) || !isWorse) continue;
    worst = {reason, fmt::format("worker {}: {}", machine->nodeName(), message)};
  }
  if (isUnderWay) return {api::Reason::Progressing, tally};
  return plan.refusal.value_or(worst.value_or(api::Condition{api::Reason::Scaled, tally}));
}

}  // namespace

Occupancy occupancyOf(const std::string& nodeName, api::Pods pods, const std::vector<api::Volume>& allVolumes) {
  Occupancy occupancy{std::move(pods)};
  for (const api::Volume& volume : allVolumes) {
    const auto usesIt = [&volume](const api::Pod& pod) { return pod.claims.contains(volume.claim); };
    const bool followsItsPod = volume.isHostPath && volume.nodes.empty();
    const bool isHere = followsItsPod ? std::ranges::any_of(occupancy.pods, usesIt) : volume.nodes.contains(nodeName);
    if (isHere && !volume.claim.empty()) occupancy.volumes.push_back(volume);
  }
  return occupancy;
}

api::Checked<> checkHoldsNoData(const api::Machine& machine, const api::Pool* pool, const Occupancy& occupancy) {
  const bool poolAllows = pool != nullptr && pool->spec.volumePolicy == api::VolumePolicy::Delete;
  if (occupancy.volumes.empty() || machine.mayDeleteVolumes || poolAllows) return {};
  const api::Volume& volume = occupancy.volumes.front();
  const std::string holder = volume.isReleased ? "volume " + volume.name : "claim " + volume.claim;
  return api::refuse(api::Reason::VolumeInUse,
                     "it holds the data of {}, and stays; delete that, or destroy the data with --delete-volumes or "
                     "volumePolicy: Delete",
                     holder);
}

std::int64_t surplusOf(const api::Pool& pool, const Fleet& fleet) {
  // A pool that cannot say what it wants keeps what it has.
  if (!pool.problems.empty() && !pool.meta.deletedAt) return 0;
  return std::max<std::int64_t>(std::ssize(fleet.machinesOf(pool)) - replicasWanted(pool), 0);
}

PoolPlan planPool(const api::Pool& pool, const Fleet& fleet, const Decision& decision,
                  const std::map<std::string, Occupancy>& occupancies) {
  PoolPlan plan;
  planRemovals(pool, fleet, occupancies, plan);
  if (pool.meta.deletedAt) return plan;
  const PoolGrowth& growth = decision.growth.at(pool.meta.name);
  const std::int64_t present = std::ssize(fleet.machinesOf(pool));
  if (growth.obstacle) plan.refusal = refusalToGrow(pool, present + std::ssize(growth.newWorkers), *growth.obstacle);
  const api::Checked<KindCluster> cluster = kindClusterOf(fleet.ownNodes(), fleet.machines);
  for (const std::string& name : growth.newWorkers) {
    if (!cluster || present + std::ssize(plan.toCreate) >= replicasWanted(pool)) break;
    plan.toCreate.push_back({.meta = {.name = api::joinName(api::splitName(pool.meta.name).first, name)},
                             .pool = pool.meta.name,
                             .poolUid = pool.meta.uid,
                             .providerId = cluster->providerIdOf(name),
                             .nodeLabels = pool.spec.nodeLabels});
  }
  return plan;
}

PoolSummary summarize(const api::Pool& pool, const Fleet& fleet, const PoolPlan& plan) {
  Snapshot<api::Machine> machines = fleet.machines;
  std::erase_if(machines, [&pool](const auto& machine) { return machine->pool != pool.meta.name; });
  PoolSummary summary{.hasMachines = !machines.empty()};
  for (const auto& machine : fleet.machinesOf(pool)) {
    ++summary.replicas;
    if (api::isReady(conditionOf(*machine).reason)) ++summary.readyReplicas;
  }
  summary.condition = conditionOfPool(pool, machines, plan, summary);
  return summary;
}

api::Condition conditionOf(const api::Machine& machine) { return machine.conditions.readyAt(machine.meta.generation); }

}  // namespace nodefit::plan
