#pragma once

#include "nodefit/api/host.h"
#include "nodefit/plan/edit/pools.h"
#include "nodefit/plan/edit/set.h"

/// The local workers that stand for the pools of a real cluster.
namespace nodefit::plan {

/// A worker's own labels, by which its profile selects it.
StringMap workerLabelsOf(const PoolZone& zone);

struct MirrorRequest {
  std::vector<PoolZone> zones;
  std::size_t perZone = 1;
  FieldEdits totals;  ///< As for `set`.
  /// For a cluster that cannot advertise: each worker really gets its model's size, on this host.
  std::optional<api::Host> realSizesOn;
};

/// Whether the host, and the totals, have room to give each worker its model's size.
bool fitsForReal(const MirrorRequest& request, const api::Host& host);

/// The labels that each of the cluster's workers is to have, by its name: none for one that is spare. One that has the
/// right labels already keeps them. Absent if there are too few.
std::optional<std::map<std::string, StringMap>> assignWorkers(const MirrorRequest& request, const ClusterState& state);

/// Its profiles say what a worker advertises. What it really gets comes from the total of `set-all`, which is half of
/// the host's memory unless something else limits the workers.
Result<Edit> mirror(const MirrorRequest& request, const std::map<std::string, StringMap>& workers,
                    const ClusterState& state);

}  // namespace nodefit::plan
