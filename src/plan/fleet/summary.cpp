#include "nodefit/plan/fleet/decision.h"

namespace nodefit::plan {
namespace {

/// How the nodes of one profile stand.
struct Tally {
  api::NodeCounts nodes;
  std::int64_t restoring = 0;
  std::int64_t inProgress = 0;
  std::int64_t faults = 0;
  api::Condition worst;
  std::vector<std::string> rivals;  ///< The profiles that win the nodes that it does not.
  std::optional<api::Condition> overdraft;
  std::string frozen;     ///< Why one of them is left as it is.
  std::string stopped;    ///< One of them that has been stopped on purpose.
  std::string emptyPool;  ///< One whose workers it would select.
  bool missesTheOnlyNode = false;
  std::string labelsOfNodes;

  void add(const DesiredBinding& desired) {
    const api::Condition condition = desired.condition();
    ++(desired.restores() ? restoring : nodes.won);
    if (api::isReady(condition.reason)) ++nodes.ready;
    if (api::isInProgress(condition.reason)) ++inProgress;
    if (!desired.frozenBy.empty()) {
      frozen = fmt::format("node {} is left as it is while profile {} is {}", desired.assignment.nodeName,
                           desired.frozenBy, desired.assignment.suspend ? "suspended" : "at fault");
    }
    if (condition.reason == api::Reason::Stopped) stopped = desired.assignment.nodeName;
    if (!api::isFault(condition.reason)) return;
    ++faults;
    if (api::meaningOf(condition.reason).rank > api::meaningOf(worst.reason).rank) {
      worst = {condition.reason, fmt::format("node {}: {}", desired.assignment.nodeName, condition.message)};
    }
  }
};

api::Condition conditionWithNoNode(const Tally& tally) {
  using enum api::Reason;
  if (!tally.emptyPool.empty()) return {Sized, fmt::format("it sizes the workers that pool {} gets", tally.emptyPool)};
  if (!tally.missesTheOnlyNode) return {NoMatchingNodes, "no Node matches nodeSelector; " + tally.labelsOfNodes};
  return {NoMatchingNodes,
          "its only node is a control plane, which nodeSelector leaves out; write `nodeSelector: {}`, or run "
          "`nodefit set --cpus 2 --memory 4g`"};
}

api::Condition conditionOfProfile(const api::Profile& profile, const api::Checked<std::string>& cluster, Tally tally) {
  using enum api::Reason;
  if (!profile.meta.deletedAt) {
    if (!profile.problems.empty()) return api::describeProblems(profile.problems);
    if (profile.spec.suspend) return {Suspended, "its nodes are left as they are until suspend is false"};
    if (!cluster) return cluster.error();
  }
  if (tally.faults > 1) {
    tally.worst.message += fmt::format(" ({} nodes have a fault; see `kubectl get nrb`)", tally.faults);
  }
  if (tally.faults > 0) return tally.worst;
  if (tally.overdraft) return *tally.overdraft;
  if (tally.restoring > 0 || profile.meta.deletedAt) {
    return {Progressing, fmt::format("nodes left to restore: {}", tally.restoring)};
  }
  if (tally.nodes.matched == 0) return conditionWithNoNode(tally);
  if (tally.nodes.won == 0) {
    if (profile.spec.isEmpty() || tally.rivals.empty()) return {Superseded, "no node takes a field from it"};
    return {Superseded, fmt::format("every node that it selects goes to profile {}", join(tally.rivals, " or "))};
  }
  if (!tally.frozen.empty() && tally.inProgress == 0) return {Suspended, tally.frozen};
  if (!tally.stopped.empty() && tally.inProgress == 0) {
    return {Stopped, fmt::format("node {} is stopped until `nodefit start`", tally.stopped)};
  }
  return {tally.nodes.ready < tally.nodes.won ? Progressing : Sized,
          fmt::format("{} of {} nodes are sized", tally.nodes.ready, tally.nodes.won)};
}

Standing standingOf(const std::string& profile, const Decision& decision) {
  const auto found = decision.standings.find(profile);
  return found == decision.standings.end() ? Standing() : found->second;
}

std::string poolSelectedBy(const api::Profile& profile, const Fleet& fleet) {
  const Snapshot<api::Node> nodes = fleet.pools.empty() ? Snapshot<api::Node>() : fleet.ownNodes();
  for (const auto& pool : fleet.pools) {
    const api::Node worker = newNodeLike(nodes.empty() ? api::Node() : *nodes.front(), pool->spec.nodeLabels);
    if (!pool->meta.deletedAt && selects(fleet, profile, fleet.ownClusterId, worker)) return pool->meta.name;
  }
  return "";
}

bool leavesOutTheOnlyNode(const api::Profile& profile, const Fleet& fleet) {
  const auto nodes = fleet.nodes.find(fleet.clusterOfProfile.at(profile.meta.name).value_or(""));
  return nodes != fleet.nodes.end() && nodes->second.size() == 1 && nodes->second.front()->isControlPlane();
}

}  // namespace

std::string labelsText(const api::Selector& selector, const Snapshot<api::Node>& nodes) {
  constexpr std::size_t kMostNamed = 12;
  std::set<std::string> ofItsKeys;
  std::set<std::string> keys;
  for (const auto& node : nodes) {
    for (const auto& [key, value] : node->state.labels) {
      if (std::ranges::count(selector.requirements, key, &api::Selector::Requirement::key) > 0) {
        ofItsKeys.insert(fmt::format("{}={}", key, value));
      }
      if (!key.starts_with("beta.")) {
        keys.insert(key == api::kHostnameLabel ? key : fmt::format("{}={}", key, value));
      }
    }
  }
  const std::set<std::string>& all = ofItsKeys.empty() ? keys : ofItsKeys;
  if (all.empty()) return "the cluster has no Node with a label";
  const std::vector<std::string> named(
      all.begin(), std::next(all.begin(), static_cast<std::ptrdiff_t>(std::min(all.size(), kMostNamed))));
  return fmt::format("the Nodes have {}{}", join(named, ", "), all.size() > kMostNamed ? " and more" : "");
}

std::optional<std::string> warningOnHandOver(const DesiredBinding& desired) {
  if (!desired.existing || !desired.isReplaced || desired.assignment.refusal) return std::nullopt;
  const api::Assignment& before = desired.existing->assignment;
  const api::Fields kept = api::Assignment{.size = desired.goal()}.fields();
  StringMap sources = before.sourceOfEachField();
  api::Fields lost = before.fields();
  std::erase_if(lost, [&](const auto& named) {
    return kept.contains(named.first) || desired.winners.contains(sources[named.first]);
  });
  const api::Settings settings = api::settingsOf(lost);
  if (settings.text() == api::Settings{}.text()) return std::nullopt;
  const std::set<std::string> replaced = before.profiles();
  return fmt::format(
      "profile {} replaces {} on this node, which removes {}; give it mergePolicy: Merge to keep them",
      desired.assignment.profile,
      replaced.empty() ? "an orphaned size" : join(std::vector(replaced.begin(), replaced.end()), " and "),
      settings.text());
}

std::vector<std::string> warningsOnRivals(const std::string& profile, const Decision& decision,
                                          const std::set<std::string>& expected) {
  const Standing standing = standingOf(profile, decision);
  std::vector<std::string> warnings;
  for (const auto& [winner, count] : standing.lostTo) {
    if (expected.contains(winner)) continue;
    warnings.push_back(fmt::format("profile {} wins {} of the nodes that {} selects", winner, count, profile));
  }
  for (const auto& [winner, fields] : standing.overriddenBy) {
    if (expected.contains(winner)) continue;
    warnings.push_back(fmt::format("profile {} overrides {} of profile {}", winner,
                                   join(std::vector(fields.begin(), fields.end()), ", "), profile));
  }
  return warnings;
}

Summary summarize(const api::Profile& profile, const Fleet& fleet, const Decision& decision) {
  const std::string& name = profile.meta.name;
  const Standing standing = standingOf(name, decision);
  Tally tally{.nodes = {.matched = standing.matched}, .overdraft = standing.overdraft};
  for (const auto& [winner, count] : standing.lostTo) tally.rivals.push_back(winner);
  bool hasBindings = false;
  for (const auto& [binding, desired] : decision.bindings) {
    hasBindings = hasBindings || (desired.existing && desired.existing->assignment.profiles().contains(name));
    if (desired.winners.contains(name)) tally.add(desired);
  }
  tally.emptyPool = poolSelectedBy(profile, fleet);
  tally.missesTheOnlyNode = leavesOutTheOnlyNode(profile, fleet);
  const auto nodes = fleet.nodes.find(fleet.clusterOfProfile.at(name).value_or(""));
  if (tally.nodes.matched == 0 && nodes != fleet.nodes.end()) {
    tally.labelsOfNodes = labelsText(profile.spec.nodeSelector, nodes->second);
  }
  return {conditionOfProfile(profile, fleet.clusterOfProfile.at(name), tally), tally.nodes, hasBindings};
}

}  // namespace nodefit::plan
