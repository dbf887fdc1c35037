#include "commands/commands.h"
#include "session/change_command.h"
#include "session/connection.h"
#include "session/outage.h"

namespace nodefit::commands {

Result<> stopNodes(const Options& options, const std::stop_token& stop) {
  TRY(sayContext(options));
  const auto manager = TRY(connectToRead(options, stop));
  const plan::Fleet fleet = ownFleetOf(*manager);
  Outage outage(*manager, options, stop);
  TRY(outage.locate(TRY(plan::nodesToStop(options.outage, fleet))));
  return options.evict ? outage.stopAndEvict() : outage.stop();
}

}  // namespace nodefit::commands
