#pragma once

#include <functional>

#include "commands/journal.h"
#include "commands/one_shot.h"

namespace nodefit::commands {

/// A change, with what was seen in the nodes while it was planned.
struct PlannedChange {
  Change change;
  std::optional<controller::EarlierLook> look;
  bool canBeUndone = true;
};

/// Plans a change from the profiles as they are found. Nothing means that the command is done.
using Planner = std::function<Result<std::optional<PlannedChange>>(controller::Manager&, const Found&)>;

/// Makes the planned change, all of it or none as far as the API server can tell beforehand, and follows it to its end.
/// If another command gets in between the plan and the writes, the change is planned again.
Result<> planAndCommit(const Options& options, const Planner& planner, const std::stop_token& stop);

}  // namespace nodefit::commands
