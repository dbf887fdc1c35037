#pragma once

#include "nodefit/plan/edit/edit.h"

/// The commands that take profiles whole.
namespace nodefit::plan {

/// With `prune`, also deletes the profiles that `apply` stored earlier and the files no longer hold.
Edit apply(const std::vector<api::Profile>& files, bool prune, const ClusterState& state);

Result<Edit> remove(const std::set<std::string>& names, const ClusterState& state);
/// Orphaned nodes are restored too.
Edit removeAll(const ClusterState& state);

/// Changes no profile, and waits for every node.
Edit reconcile(const ClusterState& state);

/// What gives a new cluster the sizes of this one.
struct Export {
  std::vector<Value> profiles;
  std::map<std::string, StringMap> nodeLabels;  ///< Those that the profiles select by, and a new Node would lack.
};

Export exportOf(const ClusterState& state);

}  // namespace nodefit::plan
