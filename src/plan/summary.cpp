#include "nodefit/plan/decision.h"

namespace nodefit::plan {
namespace {

/// How the nodes of one profile stand.
struct Tally {
  api::NodeCounts nodes;
  std::int64_t restoring = 0;
  std::int64_t faults = 0;
  api::Verdict worst;

  void add(const Ruling& ruling) {
    const api::Verdict verdict = ruling.verdict();
    ++(ruling.release ? restoring : nodes.won);
    if (api::isReady(verdict.reason)) ++nodes.ready;
    if (!api::isFault(verdict.reason)) return;
    ++faults;
    if (verdict.reason > worst.reason) {
      worst = {verdict.reason, fmt::format("node {}: {}", ruling.assignment.nodeName, verdict.message)};
    }
  }
};

api::Verdict describeProblems(const std::vector<api::Problem>& problems) {
  constexpr std::size_t kMostShown = 5;
  std::vector<std::string> parts;
  for (const api::Problem& problem : problems) {
    if (parts.size() < kMostShown) parts.push_back(problem.field + ": " + problem.message);
  }
  return {api::Reason::InvalidSpec, join(parts, ". ")};
}

api::Verdict judgeProfile(const api::Profile& profile, const api::Judged<std::string>& cluster, Tally tally) {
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
    return {NoMatchingNodes, "no Node matches nodeSelector; see `kubectl get nodes --show-labels`"};
  }
  if (tally.nodes.won == 0) return {Superseded, "other profiles win every node that this one selects"};
  return {tally.nodes.ready < tally.nodes.won ? Progressing : Sized,
          fmt::format("{} of {} nodes are sized", tally.nodes.ready, tally.nodes.won)};
}

}  // namespace

Summary summarize(const api::Profile& profile, const Fleet& fleet, const Decision& decision) {
  const std::string& name = profile.meta.name;
  Tally tally;
  bool hasBindings = false;
  for (const auto& [binding, ruling] : decision.rulings) {
    hasBindings |= ruling.existing && ruling.existing->assignment.profile == name;
    if (ruling.assignment.profile == name) tally.add(ruling);
  }
  if (const auto matched = decision.matched.find(name); matched != decision.matched.end()) {
    tally.nodes.matched = matched->second;
  }
  return {judgeProfile(profile, fleet.clusterOfProfile.at(name), tally), tally.nodes, hasBindings};
}

}  // namespace nodefit::plan
