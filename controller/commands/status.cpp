#include <algorithm>

#include "commands/commands.h"
#include "inspect/node_use.h"
#include "output/status_table.h"
#include "output/terminal.h"
#include "session/connection.h"

namespace nodefit::commands {

Result<> status(const Options& options, const std::stop_token& stop) {
  const auto manager = TRY(connectToRead(options, stop));
  StatusReport found{examineNodes(*manager, Identify::Unrecorded, stop)};
  TRY(keepOnly(found.nodes, options.names));
  found.used = measureUse(*manager, found.nodes, stop);
  if (options.names.empty()) found.profiles = profilesWithoutEffect(*manager, stop);
  if (options.names.empty()) found.pools = examinePools(*manager, stop);
  if (stop.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted");

  const bool anySized =
      std::ranges::any_of(found.nodes, [](const NodeReport& node) { return node.binding != nullptr; });
  if (options.output == "json") {
    sayStatusAsJson(found);
  } else {
    sayStatus(found);
    if (!anySized && options.names.empty()) say("No node is sized. Start with `nodefit set --cpus 2 --memory 4g`.");
  }
  if (!options.check) return {};
  const auto troubled =
      std::ranges::count_if(found.nodes, [](const NodeReport& node) { return node.state.needsAttention; });
  if (troubled > 0) return fail(ErrorKind::Invalid, "{} not as declared", counted(troubled, "node"));
  const auto idle = std::ranges::count_if(found.profiles, &ProfileNote::isFault);
  if (idle > 0) return fail(ErrorKind::Invalid, "{} without effect", counted(idle, "profile"));
  const auto behind = std::ranges::count_if(found.pools, &PoolReport::isFault);
  if (behind > 0) return fail(ErrorKind::Invalid, "{} not as declared", counted(behind, "pool"));
  if (!anySized && found.pools.empty()) return fail(ErrorKind::Invalid, "no node is sized");
  return {};
}

}  // namespace nodefit::commands
