#include "commands/commands.h"
#include "nodefit/plan/edit/apply.h"
#include "operator/resources.h"
#include "output/terminal.h"
#include "session/change_command.h"

namespace nodefit::commands {

Result<> uninstall(const Options& options, const std::stop_token& stop) {
  bool hadWorkloadClusters = false;
  kube::Connection connection;
  const auto edit = [&](controller::Manager& manager, const plan::ClusterState& state) {
    hadWorkloadClusters = state.fleet.nodes.size() > 1;
    connection = manager.connection;
    return plan::uninstall(state);
  };
  TRY(runChange({edit}, options, stop));

  kube::Client client(connection);
  const std::stop_callback cancel(stop, [&client] { client.close(); });
  const std::string holder = client.get(controller::kLeasePath).value_or(Value())["spec"]["holderIdentity"].text();
  TRY(capacity::removePolicies(client));
  TRY(controller::removeCrds(client, stop));
  TRY(client.removeIfPresent(controller::kLeasePath));
  const Result<> removed = client.removeIfPresent(controller::kJournalStorage.collection.item(plan::kJournalName));
  if (!failedWith(removed, ErrorKind::Denied)) TRY(removed);
  say("Removed the CRDs, the admission policy and the Lease.");
  if (!holder.empty()) {
    sayStep(Tone::Waiting, fmt::format("the operator {} still runs; remove it with Helm, or with `kubectl delete -k "
                                       "manifests`, and run this again for its Lease",
                                       holder));
  }
  if (hadWorkloadClusters) {
    sayStep(Tone::Waiting, "a workload cluster keeps its admission policy until you run this there");
  }
  return {};
}

}  // namespace nodefit::commands
