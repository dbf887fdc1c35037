#pragma once

#include <map>
#include <set>
#include <string>

#include "commands/one_shot.h"

namespace nodefit::commands {

/// Follows the profiles that a command deletes, and the nodes that they had. The name "" stands for the orphans.
class Teardown {
 public:
  Teardown(controller::Manager& manager, std::set<std::string> profiles)
      : manager_(manager), profiles_(std::move(profiles)) {}

  Result<> start();
  /// Prints what is new, and says whether all of it has gone.
  bool poll();
  /// Prints a last line if all has gone, and otherwise returns what is left.
  [[nodiscard]] std::vector<std::string> conclude() const;

 private:
  Result<> bindMarkedNodes();
  bool isSettled(const api::Binding& before);
  void sayRestored(const api::Binding& binding);
  void noteCaveat(const api::Binding& binding);

  controller::Manager& manager_;
  std::set<std::string> profiles_;
  std::vector<std::string> deleted_;
  std::size_t faults_ = 0;
  bool finished_ = false;
  std::map<std::string, std::string> caveats_;
  std::map<std::string, controller::BindingPointer> waiting_;
  Progress progress_;
};

}  // namespace nodefit::commands
