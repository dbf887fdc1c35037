#include "commands/commit.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

std::set<std::string> everything(const controller::Manager& manager) {
  std::set<std::string> names{""};
  for (const auto& profile : manager.profiles.all()) names.insert(profile->meta.name);
  for (const auto& binding : manager.bindings.all()) names.insert(binding->assignment.profile);
  return names;
}

Result<std::set<std::string>> namesToDelete(const Options& options, const controller::Manager& manager) {
  std::set<std::string> names(options.names.begin(), options.names.end());
  if (!options.files.empty()) {
    for (const ProfileFile& file : TRY(readProfileFiles(options.files, {.recursive = options.recursive}))) {
      names.insert(file.profile.meta.name);
    }
  }
  for (const std::string& name : names) {
    if (!manager.profiles.find(name)) {
      return fail(ErrorKind::NotFound, "there is no profile {}; see `kubectl get nrp`", quote(name));
    }
  }
  return options.all ? everything(manager) : names;
}

/// A CRD that is being deleted goes with its last object, so only one of the two may be left. And a marked Node can be
/// restored only through a binding.
Result<> fillToDelete(controller::Manager& manager, bool all, const std::stop_token& stop) {
  TRY(manager.fill(/*withCrds=*/false, stop));
  const auto isMarked = [&manager](const auto& node) { return api::ownerOfMark(node->state.mark) == manager.owner; };
  const bool needsCrds = all && std::ranges::any_of(manager.clusters.own().nodes(), isMarked);
  if (needsCrds && !TRY(controller::crdsAreServed(manager.client))) {
    TRY(controller::installCrds(manager.client, stop, controller::IfBeingDeleted::Use));
  }
  return manager.fill(TRY(controller::crdsAreServed(manager.client)), stop);
}

}  // namespace

Result<> remove(const Options& options, const std::stop_token& stop) {
  const auto planner = [&](controller::Manager& manager,
                           const Found& /*found*/) -> Result<std::optional<PlannedChange>> {
    TRY(fillToDelete(manager, options.all, stop));
    return PlannedChange{{.deleted = TRY(namesToDelete(options, manager))}};
  };
  return planAndCommit(options, planner, stop);
}

Result<> uninstall(const Options& options, const std::stop_token& stop) {
  bool hadWorkloadClusters = false;
  kube::Connection connection;
  const auto planner = [&](controller::Manager& manager,
                           const Found& /*found*/) -> Result<std::optional<PlannedChange>> {
    TRY(fillToDelete(manager, /*all=*/true, stop));
    hadWorkloadClusters = manager.settledFleet(manager.profiles.all(), stop).nodes.size() > 1;
    connection = manager.connection;
    return PlannedChange{.change = {.deleted = everything(manager)}, .canBeUndone = false};
  };
  TRY(planAndCommit(options, planner, stop));

  kube::Client client(connection);
  const std::stop_callback cancel(stop, [&client] { client.close(); });
  const std::string holder = client.get(controller::kLeasePath).value_or(Value())["spec"]["holderIdentity"].text();
  TRY(capacity::removePolicy(client));
  TRY(controller::removeCrds(client, stop));
  TRY(client.removeIfPresent(controller::kLeasePath));
  if (const Result<> removed = client.removeIfPresent(kJournalPath); !failedWith(removed, ErrorKind::Denied)) {
    TRY(removed);
  }
  say("Removed the CRDs, the admission policy and the Lease.");
  if (!holder.empty()) {
    sayStep(Tone::Waiting, fmt::format("the operator {} still runs; remove it with `helm uninstall` or `kubectl delete "
                                       "-k manifests`, and run this again for its Lease",
                                       holder));
  }
  if (hadWorkloadClusters) {
    sayStep(Tone::Waiting, "a workload cluster keeps its admission policy until you run this there");
  }
  return {};
}

}  // namespace nodefit::commands
