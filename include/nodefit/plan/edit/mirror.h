#pragma once

#include "nodefit/api/host.h"
#include "nodefit/plan/edit/node_groups.h"
#include "nodefit/plan/edit/set.h"

/// The local workers that stand for the pools of a real cluster.
namespace nodefit::plan {

/// A worker's own labels, by which its profile selects it.
StringMap workerLabelsOf(const NodeGroup& group);

/// What the flags of `mirror` ask.
struct MirrorOptions {
  std::optional<std::size_t> perZone;
  std::optional<std::size_t> maxWorkers;  ///< Absent: as it was last given. Zero: the default.
  FieldEdits totals;                      ///< As for `set`.
};

/// Counts the workers of each group. By default the cluster has one for each GiB that its total leaves beside the
/// control plane, and at least those that are there. Where pools are unsupported, it has only those.
Result<NodeGroups> layOut(const NodeGroups& found, const MirrorOptions& options, const api::Host& host,
                          const ClusterState& state);

/// Whether the host, and the totals, have room to give each worker its model's size.
bool fitsForReal(const NodeGroups& layout, const MirrorOptions& options, const api::Host& host,
                 const ClusterState& state);

struct MirrorRequest {
  NodeGroups layout;
  MirrorOptions options;
  /// For a cluster that cannot advertise: each worker really gets its model's size, on this host.
  std::optional<api::Host> realSizesOn;
  bool makesPools = true;  ///< For the workers that the cluster lacks.
};

/// Its profiles say what a worker advertises. What it really gets comes from the total of `set-all`, which is half of
/// the host's memory unless something else limits the workers.
Result<Edit> mirror(const MirrorRequest& request, const ClusterState& state);

}  // namespace nodefit::plan
