#pragma once

#include "nodefit/plan/edit/mirror.h"

/// Which workers of the local cluster stand for which group.
namespace nodefit::plan {

inline constexpr const char* kMaxWorkersLabel = "nodefit.dev/max-workers";
/// The label and the taint of a worker that stands for nothing.
inline constexpr const char* kSpare = "nodefit.dev/spare";

struct WorkerAssignment {
  std::map<std::string, StringMap> labels;  ///< For each worker that no pool has made, by its name.
  std::vector<std::size_t> missing;         ///< For each group.
};

/// The cluster's own workers come first. One that stands for a group already goes on doing so.
WorkerAssignment assignWorkers(const NodeGroups& layout, const ClusterState& state);

/// Those of a Node's labels that a mirror gives.
StringMap mirrorLabelsOf(const api::Node& node);

/// What `--max-workers` was last given as, or is now. Zero for the default.
std::size_t chosenMaxWorkers(const MirrorOptions& options, const ClusterState& state);

}  // namespace nodefit::plan
