#include "pool_invariants.h"

#include <algorithm>

namespace nodefit::sim {
namespace {

bool holdsData(const Model& model, const std::string& nodeName) {
  return std::ranges::any_of(model.volumes, [&](const api::Volume& volume) { return volume.nodes.contains(nodeName); });
}

void checkPoolAtRest(const Model& model, const api::Pool& pool) {
  const std::string& name = pool.meta.name;
  const auto& [reason, message] = pool.conditions.ready;
  require(pool.conditions.observedGeneration == pool.meta.generation, "pool {} has no status", name);
  std::int64_t workers = 0;
  for (const auto& [machineName, machine] : model.poolMachines.objects) {
    const bool runs = model.nodes.find(machineName) && model.machines.at(machineName).running;
    if (machine->pool == name && runs) ++workers;
  }
  const auto isBlocked = [](const auto& entry) {
    return entry.second->currentCondition().reason == api::Reason::ShrinkBlocked ||
           entry.second->currentCondition().reason == api::Reason::Stopped ||
           api::isStalled(entry.second->currentCondition().reason);
  };
  const bool awaitsRoom = std::ranges::any_of(model.bindings.objects, isBlocked);
  require(!api::isInProgress(reason) || awaitsRoom, "pool {} never comes to rest: {}", name, message);
  if (!api::isReady(reason)) return;
  model.reached.emplace("check: a ready pool has its workers");
  require(workers == pool.spec.wantedReplicas() && !pool.meta.deletedAt, "pool {} is Ready with {} workers", name,
          workers);
}

}  // namespace

void checkRoomWasMade(const Model& model, const Machine& worker) {
  const controller::ProfilePointer profile = model.profiles.find("total");
  if (!profile || model.totalHasChanged) return;
  std::int64_t sum = 0;
  for (const auto& [name, machine] : model.machines) {
    const api::Bytes limit = machine.limits.memory.value_or(api::Bytes::unlimited());
    if (!machine.containerId.empty() && !machine.lostItsNode) sum += std::min(limit, kHostMemory).value;
  }
  model.reached.emplace("check: room is made before a worker");
  const api::Bytes total = api::totalOf(profile->spec.fields).memory.value_or(api::Budget<api::Bytes>{}).amount;
  require(sum <= total.value, "with {}, the limits come to {} of {}", worker.name, api::Bytes{sum}.text(),
          total.text());
}

void checkBornAtItsSize(const Model& model, const Machine& worker) {
  if (worker.limits.memory == api::Bytes::unlimited()) return;
  const controller::NodePointer node = model.nodes.find(worker.name);
  model.reached.emplace("check: a worker is born at its size");
  require(
      node->shown(api::NodeResource::capacity(api::kMemory)) == worker.limits.memory.value_or(kHostMemory).quantity(),
      "{} registers with more memory than it has", worker.name);
  require(node->state.unsizedTaint, "{} takes pods before it is sized", worker.name);
  require(!worker.record.empty(), "{} has limits, and no record of its originals", worker.name);
}

void checkMayBeRemoved(const Model& model, const Machine& worker, const api::Machine& machine) {
  const auto pool = model.pools.find(machine.pool);
  const bool mayLoseData = machine.mayDeleteVolumes || (pool && pool->spec.volumePolicy == api::VolumePolicy::Delete);
  model.reached.emplace("check: a removal loses nothing");
  // A volume may outlive its container, and still name the next worker of that name.
  const bool losesData = worker.hasJoined && holdsData(model, worker.name);
  require(mayLoseData || !losesData, "{} is removed with a volume's data", worker.name);
  require(worker.pods.empty() || machine.skipsDrain || worker.lostItsNode, "{} is removed with its pods", worker.name);
}

void checkPoolsAtRest(const Model& model) {
  for (const auto& [name, pool] : model.pools.objects) checkPoolAtRest(model, *pool);
  require(model.tokens.empty(), "a token is left");
  std::set<std::string> volumes = model.engineVolumes;
  for (const auto& [name, machine] : model.machines) {
    volumes.erase("volume-of-" + machine.containerId);
    if (machine.madeFor.empty()) {
      require(!machine.containerId.empty() && model.nodes.find(name), "{} is kind's own, and has gone", name);
      continue;
    }
    const auto owner = model.poolMachines.find(name);
    if (owner && owner->meta.uid == machine.madeFor) continue;
    require(machine.containerId.empty(), "the container {} is left", name);
    require(owner || (!model.nodes.find(name) && !model.bindingOf(machine)), "the Node or binding of {} is left", name);
  }
  for (const std::string& volume : volumes) require(model.volumesLeftByUser.contains(volume), "{} is left", volume);
}

}  // namespace nodefit::sim
