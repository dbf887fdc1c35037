#include <algorithm>

#include "commands/commands.h"
#include "output/terminal.h"
#include "output/top_table.h"
#include "session/connection.h"

namespace nodefit::commands {
namespace {

/// Fails if a node cannot be measured, so that a check cannot pass for lack of numbers.
Result<> lookOnce(const Options& options, const std::stop_token& stop) {
  const auto manager = TRY(connectToRead(options, stop));
  std::vector<NodeReport> nodes = listNodes(*manager, manager->settledFleet(manager->profiles.all(), stop));
  TRY(keepOnly(nodes, options.names));
  const std::vector<NodeLoad> loads = measureLoads(*manager, std::move(nodes));
  if (stop.stop_requested()) return options.watch ? Result<>() : fail(ErrorKind::Cancelled, "interrupted");
  if (options.output == "json") {
    sayLoadsAsJson(loads, options.watch);
  } else {
    if (options.watch) say(outputIsTerminal() ? "\x1b[H\x1b[2J" : "");
    sayLoads(loads);
  }
  const auto unmeasured = std::ranges::count_if(loads, [](const NodeLoad& load) { return !load.error.empty(); });
  if (unmeasured == 0 || options.watch) return {};
  return fail(ErrorKind::Unavailable, "{} could not be measured", counted(unmeasured, "node"));
}

}  // namespace

Result<> top(const Options& options, const std::stop_token& stop) {
  TRY(lookOnce(options, stop));
  while (options.watch && sleepFor(std::chrono::seconds(2), stop)) TRY(lookOnce(options, stop));
  return {};
}

}  // namespace nodefit::commands
