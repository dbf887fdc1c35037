#include "commands/commands.h"

namespace nodefit::commands {

Result<> preview(const Options& options, const std::stop_token& stop) {
  Options dryRun = options;
  dryRun.dryRun = true;
  return commands::apply(dryRun, stop);
}

}  // namespace nodefit::commands
