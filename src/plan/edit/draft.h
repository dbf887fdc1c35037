#pragma once

#include "nodefit/plan/edit/set.h"

namespace nodefit::plan {

/// A profile that `set` writes into, and makes if it is not there.
struct OwnProfile {
  std::string name;
  api::Selector selector;
  std::int64_t priority = 0;
};

/// The profiles of the cluster's own nodes, while `set` edits them.
class Draft {
 public:
  explicit Draft(const ClusterState& state);

  [[nodiscard]] Layers profiles() const;
  /// What a node would take from these profiles, once those that keep it suspended are resumed.
  [[nodiscard]] Merged mergedOn(const api::Node& node) const;

  /// What somebody has changed in a stored profile stays, its selector and its priority too.
  api::Profile& open(const OwnProfile& own);
  void write(const OwnProfile& own, const FieldEdit& edit);
  /// Has a profile no longer speak of a field or a section. Returns whether it did.
  bool takeOut(const std::string& profile, std::string_view field);

  /// For each profile that was opened or edited, in that order. The error lists the mistakes in one of them.
  [[nodiscard]] Result<ChangeSet> changes() const;

 private:
  void touch(const std::string& name);

  const ClusterState& state_;
  std::map<std::string, api::Profile> profiles_;
  std::vector<std::string> touched_;
};

/// The change that stores a profile which a command has made. The error lists its mistakes.
Result<Change> changeToOwnProfile(const std::string& name, const api::ProfileSpec& spec, const StringMap& labels,
                                  const ClusterState& state);

}  // namespace nodefit::plan
