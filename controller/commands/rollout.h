#pragma once

#include <string>
#include <vector>

#include "commands/one_shot.h"

namespace nodefit::commands {

/// Follows the profiles that a command has stored, and the nodes of other profiles that change with them.
class Rollout {
 public:
  explicit Rollout(controller::Manager& manager) : manager_(manager) {}

  /// Replaces an earlier version of the profile.
  void add(controller::ProfilePointer stored);
  /// Follows the nodes to which this decision gives another size, as when a share of a total changes. Some may come
  /// from a `deleted` profile.
  void alsoFollow(const plan::Decision& decision, const std::set<std::string>& deleted);
  /// Prints what is new, and says whether every profile has come to rest.
  bool poll();
  [[nodiscard]] std::vector<std::string> bindingNames() const;
  /// Prints each sized node, and what it has left for more pods.
  void sayNodes() const;
  /// Prints a last line for each profile that is in order, and returns those of the others.
  [[nodiscard]] std::vector<std::string> conclude() const;

 private:
  /// The profile as it is now, or why it is no longer the one that was stored.
  [[nodiscard]] Result<controller::ProfilePointer> current(const api::Profile& stored) const;
  [[nodiscard]] plan::Snapshot<api::Binding> bindingsOf(const api::Profile& profile) const;
  bool isAtRest(const api::Profile& profile);
  /// Progressing until the node has been assigned its new size.
  [[nodiscard]] api::Condition conditionOfOther(const std::string& name) const;

  controller::Manager& manager_;
  plan::Snapshot<api::Profile> stored_;
  std::map<std::string, api::Assignment> others_;  ///< As they were, by the binding's name.
  std::set<std::string> handedOver_;
  Progress progress_;
};

}  // namespace nodefit::commands
