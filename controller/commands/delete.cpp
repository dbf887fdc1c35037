#include "commands/commands.h"
#include "input/manifest_files.h"
#include "nodefit/plan/edit/apply.h"
#include "session/change_command.h"

namespace nodefit::commands {

Result<> remove(const Options& options, const std::stop_token& stop) {
  std::set<std::string> names(options.names.begin(), options.names.end());
  if (!options.files.empty()) {
    const plan::Manifests files = TRY(readManifests(options.files, {.recursive = options.recursive}));
    for (const api::Profile& profile : files.profiles) names.insert(profile.meta.name);
    for (const api::Pool& pool : files.pools) names.insert(plan::kPoolPrefix + pool.meta.name);
  }
  const auto edit = [&](controller::Manager& /*manager*/, const plan::ClusterState& state) {
    return options.all ? plan::removeAll(state) : plan::remove(names, state);
  };
  return runChange({edit}, options, stop);
}

}  // namespace nodefit::commands
