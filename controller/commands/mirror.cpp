#include "commands/commands.h"
#include "input/node_files.h"
#include "output/mirror_table.h"
#include "output/profiles.h"
#include "session/change_command.h"

namespace nodefit::commands {
namespace {

Result<plan::MirrorRequest> requestFor(controller::Manager& manager, const plan::ClusterState& state,
                                       const plan::NodeGroups& found, const plan::MirrorOptions& options) {
  TRY(requireAnEngine(*manager.inventory));
  const api::Host host = smallestHost(*manager.inventory);
  plan::MirrorRequest request{TRY(plan::layOut(found, options, host, state)), options};
  if (TRY(manager.clusters.own().expectPolicy())) return request;
  request.realSizesOn = host;
  if (plan::fitsForReal(request.layout, options, host, state)) return request;
  return fail(ErrorKind::Invalid,
              "before Kubernetes 1.36, a worker can show more than it has only in a cluster that is made for it:\n"
              "  nodefit mirror --kind-config | kind create cluster --name mirror --config -");
}

Result<> sayConfig(const plan::NodeGroups& found, const MirrorArguments& asked) {
  constexpr int kFirstMinorWithPolicy = 32;
  if (asked.kubernetesMinor < kFirstMinorWithPolicy) {
    return fail(ErrorKind::Invalid, "Kubernetes 1.{} cannot advertise another Node's size; use 1.32 or later",
                asked.kubernetesMinor);
  }
  sayKindConfig(TRY(plan::countWorkers(found, api::kMostReplicas, asked.options.perZone.value_or(1))),
                asked.kubernetesMinor);
  return {};
}

/// Objects for Git are for any cluster, and are counted for a usual laptop.
Result<> sayObjects(const plan::NodeGroups& found, const MirrorArguments& asked, const std::string& format) {
  const api::Host laptop{.cpuCount = 8, .memory = api::mebibytes(16 << 10)};
  const plan::NodeGroups layout = asked.withPools || asked.options.perZone || asked.options.maxWorkers
                                      ? TRY(plan::layOut(found, asked.options, laptop, {}))
                                      : TRY(plan::countWorkers(found, api::kMostReplicas, 1));
  sayProfiles(
      TRY(plan::mirror({.layout = layout, .options = asked.options, .makesPools = asked.withPools}, {})).changes,
      format);
  warnOfWhatIsLeftOut(layout);
  return {};
}

}  // namespace

Result<> mirror(const Options& options, const std::stop_token& stop) {
  const MirrorArguments& asked = options.mirror;
  if (asked.file.empty()) return sayConfig({}, asked);
  const plan::NodeGroups found = TRY(plan::groupNodes(TRY(readModelNodes(asked.file)), asked.choice));
  if (asked.kindConfig) return sayConfig(found, asked);
  if (options.dryRun && options.output != "table") return sayObjects(found, asked, options.output);

  plan::MirrorRequest request;
  const auto edit = [&](controller::Manager& manager, const plan::ClusterState& state) -> Result<plan::Edit> {
    request = TRY(requestFor(manager, state, found, asked.options));
    return plan::mirror(request, state);
  };
  return runChange({edit, [&request](const controller::Preview& preview) { sayMirror(request, preview); }}, options,
                   stop);
}

}  // namespace nodefit::commands
