#include <algorithm>

#include "commands/commands.h"
#include "input/node_files.h"
#include "output/advice.h"
#include "output/mirror_table.h"
#include "output/profiles.h"
#include "output/terminal.h"
#include "session/change_command.h"

namespace nodefit::commands {
namespace {

std::string commandForCluster(const MirrorOptions& options) {
  std::string words = "nodefit mirror " + shellWord(options.file) + " --kind-config";
  if (options.perZone > 1) words += fmt::format(" --per-zone {}", options.perZone);
  if (options.mostZones != SIZE_MAX) words += fmt::format(" --zones {}", options.mostZones);
  return fmt::format("`{} | kind create cluster --name mirror --config -`", words);
}

Result<plan::Edit> mirrorOn(controller::Manager& manager, const plan::ClusterState& state, plan::MirrorRequest request,
                            const MirrorOptions& options) {
  TRY(requireAnEngine(*manager.inventory));
  const auto workers = plan::assignWorkers(request, state);
  if (!workers) {
    const auto present = std::ranges::count_if(state.nodes(), [](const auto& node) { return !node->isControlPlane(); });
    return fail(ErrorKind::Invalid,
                "this needs {}, and the cluster has {}; make one with {}, or ask for fewer with --zones 1\nNothing was "
                "changed.",
                counted(request.zones.size() * request.perZone, "worker"), present, commandForCluster(options));
  }
  const api::Host host = smallestHost(*manager.inventory);
  const Result<> canAdvertise = requirePolicy(
      manager, fmt::format("to advertise more than its workers get (one from {} can)", commandForCluster(options)));
  if (!failedWith(canAdvertise, ErrorKind::Invalid) || !plan::fitsForReal(request, host)) TRY(canAdvertise);
  if (!canAdvertise) request.realSizesOn = host;
  return plan::mirror(request, *workers, state);
}

}  // namespace

Result<> mirror(const Options& options, const std::stop_token& stop) {
  const MirrorOptions& asked = options.mirror;
  const plan::Pools pools = plan::groupIntoPools(TRY(readModelNodes(asked.file)), asked.mostZones);
  if (pools.zones.empty()) {
    return fail(ErrorKind::Invalid,
                "{} has only control planes, Windows Nodes or virtual ones; copy one with set's --like", asked.file);
  }
  const plan::MirrorRequest request{pools.zones, asked.perZone, asked.totals};
  if (asked.kindConfig && asked.kubernetesMinor < 32) {
    return fail(ErrorKind::Invalid, "Kubernetes 1.{} cannot advertise another Node's size; use 1.32 or later",
                asked.kubernetesMinor);
  }
  if (asked.kindConfig) {
    sayKindConfig(request, asked.kubernetesMinor);
    return {};
  }
  // Profiles for Git are for any cluster.
  if (options.dryRun && options.output != "table") {
    sayProfiles(TRY(plan::mirror(request, {}, {})).changes, options.output);
    return {};
  }
  const auto edit = [&](controller::Manager& manager, const plan::ClusterState& state) {
    return mirrorOn(manager, state, request, asked);
  };
  return runChange({edit, [&pools](const controller::Preview& preview) { sayWorkers(pools, preview); }}, options, stop);
}

}  // namespace nodefit::commands
