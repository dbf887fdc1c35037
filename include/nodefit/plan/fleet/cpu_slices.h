#pragma once

#include <optional>
#include <span>
#include <vector>

#include "nodefit/api/host.h"

namespace nodefit::plan {

struct SliceRequest {
  api::CpuSet pool;
  std::size_t count = 1;
  bool share = false;
  api::CpuSet current;  ///< The slice that the node has now, if any.
};

/// Gives each request its slice of one machine, or nothing where the pool is exhausted.
///
/// A slice that still meets its request never moves. A new one takes free CPUs, from as few NUMA nodes and cores as
/// it can; only a request that shares takes CPUs in use, the least shared first. `taken` lists CPUs that are used by
/// others. A node that is refused keeps its current CPUs, so nobody else is given those. Earlier requests go first.
std::vector<std::optional<api::CpuSet>> allocateSlices(const api::Hardware& machine,
                                                       std::span<const SliceRequest> requests,
                                                       std::span<const api::CpuSet> taken);

}  // namespace nodefit::plan
