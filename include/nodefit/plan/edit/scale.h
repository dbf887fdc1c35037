#pragma once

#include "nodefit/plan/edit/set.h"

namespace nodefit::plan {

struct ScaleRequest {
  std::string pool;
  std::optional<std::int64_t> replicas;
  std::optional<std::int64_t> min;
  std::optional<std::int64_t> max;  ///< Zero ends autoscaling.
  FieldEdits edits;                 ///< The size of its workers.
};

/// Makes or changes a pool, and the profile that sizes its workers.
Result<Edit> scale(const ScaleRequest& request, const ClusterState& state);

/// The profile into which `scale` writes a pool's size.
std::string profileNameOfPool(const std::string& pool);

}  // namespace nodefit::plan
