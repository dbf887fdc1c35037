#include "change/preview.h"

#include "change/room.h"
#include "nodefit/plan/edit/progress.h"
#include "reconcile/parallel.h"

namespace nodefit::controller {
namespace {

plan::Fleet fleetAfter(const plan::Edit& edit, const plan::ClusterState& state, const Environment& environment) {
  const plan::ClusterState after = state.after(edit.changes);
  plan::Fleet fleet = observeFleet(environment, after.fleet.profiles);
  fleet.nodes[after.clusterId] = after.nodes();
  fleet.pools = after.fleet.pools;
  placeNodes(environment.engines, fleet);
  return fleet;
}

void inspect(NodePreview& node, const plan::Edit& edit, const Environment& environment, const Process& process,
             const PreviewOptions& options) {
  const plan::DesiredBinding& desired = node.desired;
  const api::Assignment& assignment = desired.assignment;
  if (!desired.node) return;
  if (const auto container = environment.engines.locate(*desired.node)) node.host = (*container)->host();
  if (!options.isWhole && edit.stopsFor < plan::StopsFor::PassingFaults) {
    const bool mayKill = assignment.forced || assignment.shrinkPolicy == api::ShrinkPolicy::Force;
    const bool mayStop = edit.stopsFor == plan::StopsFor::BlockedShrinks && desired.mayShrink();
    if (node.isConcerned && (mayKill || mayStop)) {
      node.forecast = forecast(environment, desired, process, Probing::InsideUnlessGrowing);
    }
    return;
  }
  const Forecast& foreseen = node.forecast.emplace(forecast(environment, desired, process));
  const auto cluster = environment.clusters.resolve(assignment);
  if (!options.isWhole || !foreseen.plan || !cluster) return;
  node.room = roomOn(**cluster, assignment.nodeName, node.resourcesAfter(), desired.goal());
  node.reservation = suggestedReservation(desired.goal(), *foreseen.container);
}

void addRefusal(Preview& preview, Refusal refusal) {
  // Every node under a total that is too small says the same.
  const bool isRepeated = refusal.condition.reason == api::Reason::InvalidSpec &&
                          std::ranges::count(preview.refusals, refusal.condition, &Refusal::condition) > 0;
  if (!isRepeated) preview.refusals.push_back(std::move(refusal));
}

void addFindingsOn(const NodePreview& node, Preview& preview) {
  const std::string& name = node.desired.assignment.nodeName;
  if (node.forecast && api::isFault(node.forecast->condition.reason)) {
    const Refusal refusal{"node " + name, node.forecast->condition};
    if (node.isConcerned) addRefusal(preview, refusal);
    if (!node.isConcerned) preview.warnings.push_back(refusal.text());
  }
  if (!node.isConcerned) return;
  if (const auto removed = plan::warningOnHandOver(node.desired)) preview.warnings.push_back(name + ": " + *removed);
  if (!node.forecast) return;
  for (const std::string& warning : node.forecast->warnings) {
    preview.warnings.push_back(fmt::format("{}: {}", name, warning));
  }
}

void addFindingsOn(const PoolPreview& pool, Preview& preview) {
  if (!pool.plan.refusal) return;
  const Refusal refusal{"pool " + pool.pool.meta.name, *pool.plan.refusal};
  if (pool.isConcerned) addRefusal(preview, refusal);
  if (!pool.isConcerned) preview.warnings.push_back(refusal.text());
}

void addFindingsOn(const api::Profile& profile, const plan::Edit& edit, const plan::Fleet& fleet,
                   const plan::Decision& decision, Preview& preview) {
  const std::string& name = profile.meta.name;
  const auto [condition, nodes, hasBindings] = plan::summarize(profile, fleet, decision);
  const bool isAtRest =
      api::isInProgress(condition.reason) || api::isPaused(condition.reason) || api::isReady(condition.reason);
  if (nodes.matched == 0 && !isAtRest && !hasBindings) addRefusal(preview, {"profile " + name, condition});
  if (const auto standing = decision.standings.find(name); standing != decision.standings.end()) {
    if (const auto& overdraft = standing->second.overdraft) addRefusal(preview, {"profile " + name, *overdraft});
  }
  // The profiles of `set` and `mirror`, and those that are applied together, are meant to overlap as they do.
  if (!plan::makerOf(profile).empty()) return;
  std::ranges::move(plan::warningsOnRivals(name, decision, edit.subjects), std::back_inserter(preview.warnings));
}

}  // namespace

api::NodeResources NodePreview::resourcesAfter() const {
  api::NodeResources after = steps() != nullptr ? steps()->finishNode.resources : api::NodeResources{};
  after.insert(desired.node->state.resources.begin(), desired.node->state.resources.end());
  return after;
}

bool Refusal::isShortfall() const {
  return condition.reason == api::Reason::RestartRequired || condition.reason == api::Reason::NodeNotReady;
}

std::string Refusal::text() const {
  return fmt::format("{}: {}: {}", subject, api::nameOf(condition.reason), condition.message);
}

std::vector<std::string> Preview::obstacles(plan::StopsFor stopsFor) const {
  std::vector<std::string> texts;
  for (const Refusal& refusal : refusals) {
    if (!refusal.isShortfall() && plan::stops(stopsFor, refusal.condition.reason)) texts.push_back(refusal.text());
  }
  return texts;
}

bool Preview::everyNodeTakesAThreshold() const {
  return std::ranges::all_of(nodes, [](const NodePreview& node) {
    if (!node.isConcerned || !node.forecast) return true;
    const api::KubeletState& kubelet = node.forecast->seen.kubelet;
    const api::Bytes own = kubelet.config.hardMemory.of(node.desired.goal().limits.memory.value_or(api::Bytes{}));
    return own.value == 0 && kubelet.obstacle.empty() && kubelet.restart != api::Restart::Never;
  });
}

ReconcileStates Preview::states() const {
  ReconcileStates states;
  for (const NodePreview& node : nodes) {
    if (node.forecast) states[node.binding] = node.forecast->state;
  }
  return states;
}

Preview previewOf(const plan::Edit& edit, const plan::ClusterState& state, const Environment& environment,
                  const Process& process, const PreviewOptions& options) {
  plan::Fleet fleet = fleetAfter(edit, state, environment);
  Preview preview{.pools = previewRemovals(edit, environment, options.deletesVolumes, fleet)};
  const plan::Decision decision = plan::decide(fleet);
  previewAdditions(environment, fleet, decision, preview.pools);
  for (const PoolPreview& pool : preview.pools) addFindingsOn(pool, preview);
  for (const auto& [name, desired] : decision.bindings) {
    NodePreview& node = preview.nodes.emplace_back(name, desired, plan::concerns(edit, state, name, desired));
    node.desired.release |= edit.restoresOrphans;
    node.desired.assignment.forced |= options.force && node.isConcerned;
  }
  forEachInParallel(preview.nodes.size(), options.threads,
                    [&](std::size_t i) { inspect(preview.nodes[i], edit, environment, process, options); });
  for (const NodePreview& node : preview.nodes) addFindingsOn(node, preview);
  for (const auto& profile : fleet.profiles) {
    if (edit.subjects.contains(profile->meta.name)) addFindingsOn(*profile, edit, fleet, decision, preview);
  }
  return preview;
}

}  // namespace nodefit::controller
