#include "commands/commands.h"
#include "nodefit/plan/edit/undo.h"
#include "session/change_command.h"

namespace nodefit::commands {

Result<> redo(const Options& options, const std::stop_token& stop) {
  const auto edit = [](controller::Manager& /*manager*/, const plan::ClusterState& state) { return plan::redo(state); };
  return runChange({.edit = edit, .needsJournal = true}, options, stop);
}

}  // namespace nodefit::commands
