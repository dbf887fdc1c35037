#include "pinning.h"

#include <set>

#include "nodefit/plan/cpu_slices.h"
#include "nodefit/plan/observation.h"

namespace nodefit::plan {
namespace {

/// The nodes that want a slice of one engine's CPUs.
struct SliceRound {
  std::shared_ptr<const api::Machine> machine;
  std::vector<Ruling*> rulings;
  std::vector<SliceRequest> requests;
};

api::CpuSet assignedCpus(const Ruling& ruling, const std::string& engineId) {
  if (!ruling.existing || ruling.existing->assignment.engineId != engineId) return {};
  return ruling.existing->assignment.size.limits.cpus.value_or(api::CpuSet());
}

void refuseCpus(Ruling& ruling, api::Verdict verdict) {
  ruling.assignment.refusal = std::move(verdict);
  if (!ruling.existing) return;
  ruling.assignment.engineId = ruling.existing->assignment.engineId;
  ruling.assignment.size.limits.cpus = ruling.existing->assignment.size.limits.cpus;
}

api::Judged<api::CpuSet> poolOf(const api::CpuPinning& pinning, const api::Machine& machine) {
  api::CpuSet pool = pinning.pool.value_or(machine.cpus);
  TRY(checkCpusExist(pool, machine));
  if (std::cmp_greater(pinning.cpusPerNode.value_or(0), pool.size())) {
    return api::refuse(api::Reason::ExceedsHost,
                       "cpuPinning.cpusPerNode is {}, but the engine's host has {} CPUs; lower it",
                       pinning.cpusPerNode.value_or(0), pool.size());
  }
  return pool;
}

/// CPUs that this round may not hand out: the slices of nodes that take no part in it, those that a node has not left
/// yet, and those of node containers that another cluster or a person has pinned.
std::vector<api::CpuSet> takenCpus(const Fleet& fleet, const Decision& decision, const std::string& engineId,
                                   const SliceRound& round, std::set<std::string> ownContainers) {
  const std::set<const Ruling*> takingPart(round.rulings.begin(), round.rulings.end());
  std::vector<api::CpuSet> taken;
  for (const auto& [name, ruling] : decision.rulings) {
    if (!ruling.existing) continue;
    for (const api::Originals& originals : ruling.existing->originals) {
      if (originals.limits.cpus) ownContainers.insert(originals.containerId);
    }
    if (ruling.existing->assignment.engineId != engineId) continue;
    const api::CpuSet assigned = assignedCpus(ruling, engineId);
    const auto& applied = ruling.existing->standing.applied;
    if (applied && applied->limits.cpus) taken.push_back(*applied->limits.cpus - assigned);
    if (!takingPart.contains(&ruling)) taken.push_back(assigned);
  }
  for (const auto& [containerId, cpus] : fleet.pinnedContainers(engineId)) {
    // A restored container lists every CPU, since Docker cannot clear a cpuset.
    if (!ownContainers.contains(containerId) && !cpus.includes(round.machine->cpus)) taken.push_back(cpus);
  }
  return taken;
}

void settle(Ruling& ruling, const SliceRequest& request, const std::optional<api::CpuSet>& slice) {
  if (slice) {
    ruling.assignment.size.limits.cpus = slice;
    return;
  }
  refuseCpus(ruling, {api::Reason::CPUPoolExhausted,
                      fmt::format("the pool {} has no {} free CPUs; widen cpuPinning.cpus, lower cpusPerNode, or set "
                                  "whenExhausted: Share",
                                  request.pool.text(), request.count)});
}

}  // namespace

void assignCpus(const Fleet& fleet, const Decision& decision, std::span<const PinnedRuling> pinned) {
  std::map<std::string, SliceRound> rounds;
  std::set<std::string> ownContainers;
  for (const auto& [ruling, pinning] : pinned) {
    const api::Judged<Placement> place = fleet.locate(*ruling->node);
    const api::Judged<api::CpuSet> pool = place ? poolOf(pinning, *place->machine) : std::unexpected(place.error());
    if (!pool) {
      refuseCpus(*ruling, pool.error());
      continue;
    }
    ownContainers.insert(place->containerId);
    if (!pinning.cpusPerNode) {
      ruling->assignment.size.limits.cpus = *pool;
      continue;
    }
    ruling->assignment.engineId = place->engineId;
    SliceRound& round = rounds[place->engineId];
    round.machine = place->machine;
    round.rulings.push_back(ruling);
    round.requests.push_back(
        {*pool, static_cast<std::size_t>(*pinning.cpusPerNode), pinning.share, assignedCpus(*ruling, place->engineId)});
  }
  for (const auto& [engineId, round] : rounds) {
    const auto slices =
        allocateSlices(*round.machine, round.requests, takenCpus(fleet, decision, engineId, round, ownContainers));
    for (std::size_t i = 0; i < slices.size(); ++i) settle(*round.rulings[i], round.requests[i], slices[i]);
  }
}

}  // namespace nodefit::plan
