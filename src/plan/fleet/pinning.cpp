#include <algorithm>
#include <set>

#include "nodefit/plan/fleet/cpu_slices.h"
#include "nodefit/plan/node/support.h"
#include "resolve.h"

namespace nodefit::plan {
namespace {

api::CpuSet assignedSlice(const DesiredBinding& desired, const std::string& engineId) {
  if (!desired.existing || desired.existing->assignment.engineId != engineId) return {};
  return desired.existing->assignment.size.limits.cpus.value_or(api::CpuSet());
}

/// Also in the size that the node gets once its share of a total is free.
void giveCpus(DesiredBinding& desired, const api::CpuSet& cpus) {
  desired.assignment.size.limits.cpus = cpus;
  if (desired.finalSize) desired.finalSize->limits.cpus = cpus;
}

void refuseCpus(DesiredBinding& desired, api::Condition refusal) {
  desired.assignment.refusal = std::move(refusal);
  if (!desired.existing) return;
  desired.assignment.engineId = desired.existing->assignment.engineId;
  desired.assignment.size.limits.cpus = desired.existing->assignment.size.limits.cpus;
}

api::Checked<api::CpuSet> poolOf(const api::CpuPinning& pinning, const api::Hardware& machine) {
  api::CpuSet pool = pinning.pool.value_or(machine.cpus);
  TRY(checkCpusExist(pool, machine));
  if (std::cmp_greater(pinning.cpusPerNode.value_or(0), pool.size())) {
    return api::refuse(api::Reason::ExceedsHost,
                       "cpuPinning.cpusPerNode is {}, but the engine's host has {} CPUs; lower it",
                       pinning.cpusPerNode.value_or(0), pool.size());
  }
  return pool;
}

/// The container of each node that a pinning profile has won, be it for a slice or for a whole pool.
using Containers = std::map<const DesiredBinding*, std::string>;

/// Hands out the slices of one engine's CPUs.
class SliceRound {
 public:
  SliceRound(const Fleet& fleet, const Decision& decision, const Containers& containers, const Placement& place)
      : decision_(decision), containers_(containers), engineId_(place.host.engineId), machine_(place.machine) {
    if (!fleet.pinnedContainers.contains(engineId_)) return;
    for (const auto& [containerId, cpus] : fleet.pinnedContainers.at(engineId_)) {
      // A restored container lists every CPU, since Docker cannot clear a cpuset.
      if (!cpus.includes(machine_->cpus)) pinned_[containerId] = cpus;
    }
  }

  void add(DesiredBinding& desired, SliceRequest request) {
    request.current = assignedSlice(desired, engineId_);
    members_.push_back(&desired);
    requests_.push_back(std::move(request));
  }

  void assign() {
    const auto slices = allocateSlices(*machine_, requests_, takenCpus());
    for (std::size_t i = 0; i < slices.size(); ++i) {
      if (const auto& slice = slices[i]) {
        give(*members_[i], requests_[i], *slice);
        continue;
      }
      refuseCpus(*members_[i],
                 {api::Reason::CPUPoolExhausted,
                  fmt::format("the pool {} has no {} free CPUs; widen cpuPinning.cpus, lower cpusPerNode, "
                              "or set whenExhausted: Share",
                              requests_[i].pool.text(), requests_[i].count)});
    }
  }

 private:
  /// The CPUs that a node is on, or would go back to, besides those that its binding gives it.
  [[nodiscard]] api::CpuSet cpusNotYetLeft(const DesiredBinding& desired) const {
    const api::Assignment given = desired.existing ? desired.existing->assignment : api::Assignment{};
    api::CpuSet cpus;
    const auto add = [&](const api::CpuSet& more) {
      const bool isItsPool =
          given.engineId.empty() && (more == given.size.limits.cpus || more.includes(machine_->cpus));
      if (!isItsPool) cpus = cpus | more;
    };
    const auto addPinned = [&](const std::string& id) {
      if (pinned_.contains(id)) add(pinned_.at(id));
    };
    if (containers_.contains(&desired)) addPinned(containers_.at(&desired));
    if (!desired.existing) return cpus;
    const api::Binding& binding = *desired.existing;
    for (const api::Originals& originals : binding.originals) {
      if (originals.engineId == engineId_ && originals.limits.cpus) addPinned(originals.containerId);
    }
    // A restore that was cut short at its very end lists no container, and can still be taken back.
    const bool mayBeOnThisEngine =
        binding.originals.empty() || std::ranges::count(binding.originals, engineId_, &api::Originals::engineId) > 0;
    if (mayBeOnThisEngine) add(binding.status.applied.value_or(api::Size{}).limits.cpus.value_or(api::CpuSet()));
    return cpus - assignedSlice(desired, engineId_);
  }

  /// CPUs that this round may not hand out: the slices of nodes that take no part in it, those of nodes that are stuck
  /// on them, and those of node containers that another cluster or a person has pinned.
  [[nodiscard]] std::vector<api::CpuSet> takenCpus() const {
    std::set<std::string> ownContainers;
    for (const auto& [desired, containerId] : containers_) ownContainers.insert(containerId);
    std::vector<api::CpuSet> taken;
    for (const auto& [name, desired] : decision_.bindings) {
      if (!desired.existing) continue;
      for (const api::Originals& originals : desired.existing->originals) {
        if (originals.limits.cpus) ownContainers.insert(originals.containerId);
      }
      const api::Reason reason = desired.existing->conditions.ready.reason;
      const bool isStuck = api::isFault(reason) || api::isPaused(reason);
      const bool isMember = std::ranges::count(members_, &desired) > 0;
      if (isStuck && !isMember) taken.push_back(cpusNotYetLeft(desired));
      if (!isMember && keepsItsBinding(desired)) taken.push_back(assignedSlice(desired, engineId_));
    }
    for (const auto& [containerId, cpus] : pinned_) {
      if (!ownContainers.contains(containerId)) taken.push_back(cpus);
    }
    return taken;
  }

  [[nodiscard]] bool keepsItsBinding(const DesiredBinding& desired) const {
    return desired.assignment.engineId == engineId_;
  }

  /// A node takes its slice only when the others have left it. Meanwhile it has as much CPU time and no slice, which
  /// frees its own CPUs, so that two nodes can swap.
  void give(DesiredBinding& desired, const SliceRequest& request, const api::CpuSet& slice) const {
    api::Size& size = desired.assignment.size;
    desired.assignment.engineId = engineId_;
    giveCpus(desired, slice);
    const auto isOnIt = [&](const auto& entry) {
      const DesiredBinding& other = entry.second;
      return &other != &desired && !((cpusNotYetLeft(other) | assignedSlice(other, engineId_)) & slice).empty();
    };
    if (request.share || slice == request.current || std::ranges::none_of(decision_.bindings, isOnIt)) return;
    if (!desired.finalSize) desired.finalSize = size;
    desired.assignment.engineId.clear();
    size.limits.cpu = size.limits.usableCpu();
    size.limits.cpus.reset();
  }

  const Decision& decision_;
  const Containers& containers_;
  const std::string engineId_;
  const std::shared_ptr<const api::Hardware> machine_;
  std::map<std::string, api::CpuSet> pinned_;
  std::vector<DesiredBinding*> members_;
  std::vector<SliceRequest> requests_;
};

}  // namespace

void assignCpus(const Fleet& fleet, const Decision& decision, std::span<const LayeredNode> nodes) {
  std::map<std::string, SliceRound> rounds;
  Containers containers;
  for (const auto& [name, desired, merged, settings] : nodes) {
    if (!settings.pinning || desired->isAwaited) continue;
    const api::CpuPinning& pinning = *settings.pinning;
    const api::Checked<Placement>& place = fleet.placements.at(name);
    const api::Checked<api::CpuSet> pool = place ? poolOf(pinning, *place->machine) : std::unexpected(place.error());
    if (!pool) {
      refuseCpus(*desired, pool.error());
      continue;
    }
    containers[desired] = place->containerId;
    if (!pinning.cpusPerNode) {
      giveCpus(*desired, *pool);
      continue;
    }
    SliceRound& round = rounds.try_emplace(place->host.engineId, fleet, decision, containers, *place).first->second;
    round.add(*desired, {*pool, static_cast<std::size_t>(*pinning.cpusPerNode), pinning.share});
  }
  for (auto& [engineId, round] : rounds) round.assign();
}

}  // namespace nodefit::plan
