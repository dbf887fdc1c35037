#include "commands/commands.h"
#include "output/profiles.h"
#include "session/connection.h"

namespace nodefit::commands {

Result<> exportProfiles(const Options& options, const std::stop_token& stop) {
  const auto manager = TRY(connectToRead(options, stop));
  const controller::Transaction unwritten(manager->environment, manager->journals, nullptr);
  const plan::Export exported = plan::exportOf(unwritten.state());
  if (exported.profiles.empty() && exported.pools.empty()) {
    return fail(ErrorKind::NotFound, "this cluster has no profile or pool to export");
  }
  sayExport(exported, options.output);
  return {};
}

}  // namespace nodefit::commands
