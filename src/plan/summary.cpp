#include "nodefit/plan/decision.h"

namespace nodefit::plan {
namespace {

/// How the nodes of one profile stand.
struct Tally {
  api::NodeCounts nodes;
  std::int64_t restoring = 0;
  std::int64_t faults = 0;
  api::Condition worst;
  std::vector<std::string> rivals;  ///< The profiles that win the nodes that it does not.
  bool missesTheOnlyNode = false;
  std::string labelsOfNodes;

  void add(const DesiredBinding& desired) {
    const api::Condition condition = desired.condition();
    ++(desired.release || desired.empties ? restoring : nodes.won);
    if (api::isReady(condition.reason)) ++nodes.ready;
    if (!api::isFault(condition.reason)) return;
    ++faults;
    if (api::meaningOf(condition.reason).rank > api::meaningOf(worst.reason).rank) {
      worst = {condition.reason, fmt::format("node {}: {}", desired.assignment.nodeName, condition.message)};
    }
  }
};

api::Condition describeProblems(const std::vector<api::Problem>& problems) {
  constexpr std::size_t kMostShown = 5;
  std::vector<std::string> parts;
  for (const api::Problem& problem : problems) {
    if (parts.size() < kMostShown) parts.push_back(problem.field + ": " + problem.message);
  }
  return {api::Reason::InvalidSpec, join(parts, ". ")};
}

api::Condition conditionOfProfile(const api::Profile& profile, const api::Checked<std::string>& cluster, Tally tally) {
  using enum api::Reason;
  if (!profile.meta.deletedAt) {
    if (!profile.problems.empty()) return describeProblems(profile.problems);
    if (profile.spec.suspend) return {Suspended, "its nodes are left as they are until suspend is false"};
    if (!cluster) return cluster.error();
  }
  if (tally.faults > 1) {
    tally.worst.message += fmt::format(" ({} nodes have a fault; see `kubectl get nrb`)", tally.faults);
  }
  if (tally.faults > 0) return tally.worst;
  if (tally.restoring > 0 || profile.meta.deletedAt) {
    return {Progressing, fmt::format("nodes left to restore: {}", tally.restoring)};
  }
  if (tally.nodes.matched == 0) {
    return {NoMatchingNodes, tally.missesTheOnlyNode
                                 ? "its only node is a control plane, which nodeSelector leaves out; write "
                                   "`nodeSelector: {}`, or run `nodefit set --cpus 2 --memory 4g`"
                                 : "no Node matches nodeSelector; " + tally.labelsOfNodes};
  }
  if (tally.nodes.won == 0) {
    std::erase(tally.rivals, "");
    if (tally.rivals.empty()) return {Progressing, "its nodes are still being restored"};
    return {Superseded, fmt::format("every node that it selects goes to profile {}", join(tally.rivals, " or "))};
  }
  return {tally.nodes.ready < tally.nodes.won ? Progressing : Sized,
          fmt::format("{} of {} nodes are sized", tally.nodes.ready, tally.nodes.won)};
}

void addRivals(const std::string& name, const Decision& decision, Tally& tally) {
  if (!decision.winners.contains(name)) return;
  for (const auto& [winner, count] : decision.winners.at(name)) {
    tally.nodes.matched += count;
    if (winner != name) tally.rivals.push_back(winner);
  }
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
        keys.insert(key == "kubernetes.io/hostname" ? key : fmt::format("{}={}", key, value));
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
  const api::Assignment& next = desired.assignment;
  if (!desired.existing || desired.release || desired.existing->assignment.profile == next.profile) return std::nullopt;
  const api::Binding& before = *desired.existing;
  api::Size lost = before.status.applied.value_or(api::Size{});
  const api::Size size = desired.finalSize.value_or(next.size);
  lost.limits = lost.limits.notIn(size.limits);
  std::erase_if(lost.capacity, [&size](const auto& entry) { return size.capacity.contains(entry.first); });
  if (lost.limits.empty() && lost.capacity.empty()) return std::nullopt;
  return fmt::format("profile {} wins it whole, which lifts {}; add those to it to keep them", next.profile,
                     lost.text());
}

std::vector<std::string> warningsOnRivals(const std::string& profile, const Decision& decision,
                                          const std::set<std::string>& expected) {
  std::vector<std::string> warnings;
  if (!decision.winners.contains(profile)) return warnings;
  for (const auto& [winner, count] : decision.winners.at(profile)) {
    if (winner.empty() || expected.contains(winner)) continue;
    warnings.push_back(fmt::format("profile {} wins {} of the nodes that {} selects", winner, count, profile));
  }
  return warnings;
}

Summary summarize(const api::Profile& profile, const Fleet& fleet, const Decision& decision) {
  const std::string& name = profile.meta.name;
  Tally tally;
  bool hasBindings = false;
  for (const auto& [binding, desired] : decision.bindings) {
    hasBindings |= desired.existing && desired.existing->assignment.profile == name;
    if (desired.assignment.profile == name || desired.awaitedBy == name) tally.add(desired);
  }
  addRivals(name, decision, tally);
  tally.missesTheOnlyNode = leavesOutTheOnlyNode(profile, fleet);
  const auto nodes = fleet.nodes.find(fleet.clusterOfProfile.at(name).value_or(""));
  if (tally.nodes.matched == 0 && nodes != fleet.nodes.end()) {
    tally.labelsOfNodes = labelsText(profile.spec.nodeSelector, nodes->second);
  }
  return {conditionOfProfile(profile, fleet.clusterOfProfile.at(name), tally), tally.nodes, hasBindings};
}

}  // namespace nodefit::plan
