#include "nodefit/plan/fleet/cpu_slices.h"

#include <algorithm>
#include <map>

namespace nodefit::plan {
namespace {

using api::CpuSet;
using Slices = std::vector<std::optional<CpuSet>>;

/// Cuts `cpus` along the borders of `groups`. A CPU in no group stands alone.
std::vector<CpuSet> partition(CpuSet cpus, const std::vector<CpuSet>& groups) {
  std::vector<CpuSet> parts;
  for (const CpuSet& group : groups) {
    if (CpuSet part = cpus & group; !part.empty()) {
      cpus = cpus - part;
      parts.push_back(std::move(part));
    }
  }
  for (const int cpu : cpus) parts.emplace_back(std::vector{cpu});
  return parts;
}

/// Takes `count` CPUs from as few parts as possible: the smallest part that is enough, or else the largest and so on.
/// `takeWithin` chooses inside the last part.
CpuSet takeCompactly(std::vector<CpuSet> parts, std::size_t count, const auto& takeWithin) {
  CpuSet chosen;
  while (chosen.size() < count) {
    const std::size_t missing = count - chosen.size();
    const auto best = std::ranges::min_element(parts, {}, [missing](const CpuSet& part) {
      return part.size() >= missing ? std::pair(0, part.size()) : std::pair(1, missing - part.size());
    });
    chosen = chosen | (best->size() > missing ? takeWithin(*best, missing) : *best);
    parts.erase(best);
  }
  return chosen;
}

CpuSet takeTogether(const api::Hardware& machine, const CpuSet& cpus, std::size_t count) {
  const auto takeThreads = [](const CpuSet& core, std::size_t threads) {
    return CpuSet({core.begin(), core.begin() + static_cast<std::ptrdiff_t>(threads)});
  };
  const auto takeCores = [&](const CpuSet& numaNode, std::size_t threads) {
    return takeCompactly(partition(numaNode, machine.cores), threads, takeThreads);
  };
  return takeCompactly(partition(cpus, machine.numaNodes.empty() ? std::vector{cpus} : machine.numaNodes), count,
                       takeCores);
}

/// How many nodes are on each CPU.
class CpuSharing {
 public:
  void add(const CpuSet& cpus) {
    for (const int cpu : cpus) ++users_[cpu];
  }

  std::optional<CpuSet> choose(const api::Hardware& machine, const SliceRequest& request) {
    std::map<int, std::vector<int>> byUsers;
    for (const int cpu : request.pool) byUsers[users_[cpu]].push_back(cpu);
    CpuSet slice;
    for (auto& [users, cpus] : byUsers) {
      if (users > 0 && !request.share) break;
      const std::size_t count = std::min(cpus.size(), request.count - slice.size());
      slice = slice | takeTogether(machine, CpuSet(std::move(cpus)), count);
      if (slice.size() == request.count) return slice;
    }
    return std::nullopt;
  }

 private:
  std::map<int, int> users_;
};

/// The current slices that still meet their requests. Of two exclusive ones that overlap, the earlier stays.
Slices keepSlices(std::span<const SliceRequest> requests) {
  Slices kept;
  CpuSet exclusive;
  for (const SliceRequest& request : requests) {
    const bool fits = request.current.size() == request.count && request.pool.includes(request.current);
    const bool keep = fits && (request.share || (exclusive & request.current).empty());
    if (keep && !request.share) exclusive = exclusive | request.current;
    kept.push_back(keep ? std::optional(request.current) : std::nullopt);
  }
  return kept;
}

}  // namespace

Slices allocateSlices(const api::Hardware& machine, std::span<const SliceRequest> requests,
                      std::span<const CpuSet> taken) {
  const Slices kept = keepSlices(requests);
  CpuSharing settled;
  for (const CpuSet& cpus : taken) settled.add(cpus);
  for (const auto& slice : kept) settled.add(slice.value_or(CpuSet()));

  // Nodes that must move give up their CPUs together, so that two can swap. When one of them then finds no room, it
  // stays where it is, and the others choose again.
  std::vector<bool> stuck(requests.size());
  for (;;) {
    Slices slices = kept;
    CpuSharing occupancy = settled;
    bool again = false;
    for (std::size_t i = 0; i < requests.size() && !again; ++i) {
      if (kept[i] || stuck[i]) continue;
      slices[i] = occupancy.choose(machine, requests[i]);
      occupancy.add(slices[i].value_or(CpuSet()));
      if (!slices[i] && !requests[i].current.empty()) {
        settled.add(requests[i].current);
        stuck[i] = again = true;
      }
    }
    if (!again) return slices;
  }
}

}  // namespace nodefit::plan
