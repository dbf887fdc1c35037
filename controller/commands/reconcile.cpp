#include "commands/commands.h"
#include "nodefit/plan/edit/apply.h"
#include "session/change_command.h"

namespace nodefit::commands {

Result<> reconcile(const Options& options, const std::stop_token& stop) {
  const auto edit = [](controller::Manager& /*manager*/, const plan::ClusterState& state) {
    return plan::reconcile(state);
  };
  return runChange({edit}, options, stop);
}

}  // namespace nodefit::commands
