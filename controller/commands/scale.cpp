#include "nodefit/plan/edit/scale.h"

#include "commands/commands.h"
#include "output/terminal.h"
#include "session/change_command.h"

namespace nodefit::commands {

Result<> scale(const Options& options, const std::stop_token& stop) {
  const plan::ScaleRequest& request = options.scale;
  const auto edit = [&request](controller::Manager& /*manager*/, const plan::ClusterState& state) {
    return plan::scale(request, state);
  };
  const auto describe = [&request](const controller::Preview& /*preview*/) {
    if (!request.edits.empty()) say(fmt::format("Setting {}.", plan::editsText(request.edits)));
  };
  return runChange({edit, describe}, options, stop);
}

}  // namespace nodefit::commands
