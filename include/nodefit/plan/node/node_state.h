#pragma once

#include <set>
#include <string>

#include "nodefit/plan/fleet/decision.h"
#include "nodefit/plan/node/observation.h"

namespace nodefit::plan {

/// How a node is now. A binding's status is only as new as the last reconcile, and no operator may be running.
struct NodeState {
  std::string word;  ///< A reason, or one of Unsized, Pending, Deleting and Drifted.
  std::string message;
  bool ready = false;
  bool needsAttention = false;
  std::set<std::string, std::less<>> drifted;  ///< Limits and resources that are not as they were last left.
};

/// `desired` is null for a node that has no binding and is to have none. `condition` is what a reconcile would
/// report, as far as that is known. `seen` is the observation of the node, or why there is none.
NodeState stateOf(const DesiredBinding* desired, const api::Condition& condition, const api::Checked<Observation>& seen,
                  WallTime now);

}  // namespace nodefit::plan
