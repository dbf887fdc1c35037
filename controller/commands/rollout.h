#pragma once

#include <string>
#include <vector>

#include "commands/one_shot.h"

namespace nodefit::commands {

/// Follows the profiles that a command has stored.
class Rollout {
 public:
  explicit Rollout(controller::Manager& manager) : manager_(manager) {}

  void add(controller::ProfilePointer stored) { stored_.push_back(std::move(stored)); }
  /// Prints what is new, and says whether every profile has come to rest.
  bool poll();
  [[nodiscard]] std::vector<std::string> bindingNames() const;
  /// Prints what each sized node has left for more pods.
  void sayRoom() const;
  /// Prints a last line for each profile that is in order, and returns those of the others.
  [[nodiscard]] std::vector<std::string> conclude() const;

 private:
  /// The profile as it is now, or why it is no longer the one that was stored.
  [[nodiscard]] Result<controller::ProfilePointer> current(const api::Profile& stored) const;
  [[nodiscard]] plan::Snapshot<api::Binding> bindingsOf(const api::Profile& profile) const;
  bool isAtRest(const api::Profile& profile);

  controller::Manager& manager_;
  plan::Snapshot<api::Profile> stored_;
  Progress progress_;
};

}  // namespace nodefit::commands
