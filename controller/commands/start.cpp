#include "commands/commands.h"
#include "output/terminal.h"
#include "session/change_command.h"
#include "session/outage.h"

namespace nodefit::commands {

Result<> startNodes(const Options& options, const std::stop_token& stop) {
  TRY(sayContext(options));
  auto manager = connectToRead(options, stop);
  if (!manager && manager.error().retryable() && TRY(startControlPlane(options, stop))) {
    manager = connectToRead(options, stop);
  }
  if (!manager) return std::unexpected(manager.error());
  const plan::Snapshot<api::Node> nodes = TRY(plan::nodesToStart(options.outage, ownFleetOf(**manager)));
  if (nodes.empty()) {
    say("No node that `nodefit stop` has stopped is among these.");
    return {};
  }
  Outage outage(**manager, options, stop);
  TRY(outage.locate(nodes));
  TRY(outage.start());
  // A change of size may have waited for them, and an old Podman forgets their limits.
  if ((*manager)->bindings.all().empty() && (*manager)->pools.all().empty()) return {};
  const auto edit = [&nodes](controller::Manager& /*manager*/, const plan::ClusterState& state) {
    plan::Edit sizing{.command = "start", .stopsFor = plan::StopsFor::Nothing};
    for (const auto& node : nodes) sizing.bindings.insert(api::bindingName(state.clusterId, node->name));
    return sizing;
  };
  return runChange({.edit = edit, .isQuiet = true}, options, stop);
}

}  // namespace nodefit::commands
