#include "nodefit/plan/edit/undo.h"

#include "commands/commands.h"
#include "session/change_command.h"

namespace nodefit::commands {

Result<> undo(const Options& options, const std::stop_token& stop) {
  const auto edit = [&options](controller::Manager& /*manager*/, const plan::ClusterState& state) {
    return plan::undo({options.names.begin(), options.names.end()}, state);
  };
  return runChange({.edit = edit, .needsJournal = true}, options, stop);
}

}  // namespace nodefit::commands
