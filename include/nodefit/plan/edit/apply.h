#pragma once

#include "nodefit/plan/edit/edit.h"

/// The commands that take profiles and pools whole.
namespace nodefit::plan {

/// What a user's files hold.
struct Manifests {
  std::vector<api::Profile> profiles;
  std::vector<api::Pool> pools;
};

/// With `prune`, also deletes what `apply` stored earlier and the files no longer hold.
Result<Edit> apply(const Manifests& files, bool prune, const ClusterState& state);

/// A pool takes the profile that `scale` made for it along.
Result<Edit> remove(const std::set<std::string>& names, const ClusterState& state);
/// Every profile. Orphaned nodes are restored too.
Edit removeAll(const ClusterState& state);
/// Every pool besides.
Edit uninstall(const ClusterState& state);

/// Changes nothing, and waits for every node and pool.
Edit reconcile(const ClusterState& state);

/// What gives a new cluster the sizes of this one.
struct Export {
  std::vector<Value> profiles;
  std::vector<Value> pools;
  std::map<std::string, StringMap> nodeLabels;  ///< Those that the profiles select by, and a new Node would lack.
};

Export exportOf(const ClusterState& state);

}  // namespace nodefit::plan
