#include "commands/commands.h"
#include "inspect/checkup.h"

namespace nodefit::commands {

Result<> doctor(const Options& options, const std::stop_token& stop) {
  Checkup checkup;
  {
    // The engines are checked on their own, so that a cluster that is down does not hide them.
    runtime::Inventory inventory(TRY(runtime::resolveEndpoints(options.target.runtimeEndpoints)), false);
    inventory.awaitFirstContact(stop);
    checkup.checkEngines(inventory);
  }
  const auto manager = controller::Manager::connect(options.target, stop);
  const Result<> cluster = manager ? checkup.checkCluster(**manager, stop) : std::unexpected(manager.error());
  if (!cluster) {
    checkup.fault(
        fmt::format("cluster: {}; check --kubeconfig and --context with `kubectl get nodes`", cluster.error().message));
  }
  return checkup.conclude();
}

}  // namespace nodefit::commands
