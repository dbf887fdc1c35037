#include "nodefit/plan/edit/apply.h"

#include "commands/commands.h"
#include "input/manifest_files.h"
#include "session/change_command.h"

namespace nodefit::commands {

Result<> apply(const Options& options, const std::stop_token& stop) {
  const plan::Manifests files = TRY(readManifests(options.files, {.recursive = options.recursive}));
  const auto edit = [&](controller::Manager& manager, const plan::ClusterState& state) -> Result<plan::Edit> {
    if (options.dryRun) TRY(requireAnEngine(*manager.inventory));
    return plan::apply(files, options.prune, state);
  };
  return runChange({.edit = edit, .speaksInFlags = false}, options, stop);
}

}  // namespace nodefit::commands
