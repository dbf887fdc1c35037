#include "nodefit/plan/decision.h"

#include <algorithm>

#include "nodefit/plan/target.h"
#include "resolve.h"

namespace nodefit::plan {
namespace {

bool takesPart(const Fleet& fleet, const api::Profile& profile, const std::string& clusterId, const api::Node& node) {
  const bool isValid = !profile.meta.deletedAt && profile.problems.empty();
  return isValid && fleet.clusterOfProfile.at(profile.meta.name) == clusterId &&
         profile.spec.nodeSelector.matches(node.state.labels);
}

class Assigner {
 public:
  explicit Assigner(const Fleet& fleet) : fleet_(fleet) {
    for (const auto& profile : fleet.profiles) {
      byName_[profile->meta.name] = profile.get();
      ranked_.push_back(profile.get());
    }
    std::ranges::sort(ranked_, {}, [](const api::Profile* profile) {
      return std::pair<std::int64_t, const std::string&>(-profile->spec.priority, profile->meta.name);
    });
  }

  Decision decide() && {
    for (const auto& binding : fleet_.bindings) {
      decision_.bindings[binding->meta.name] = {.existing = binding, .assignment = binding->assignment};
    }
    for (const auto& [clusterId, nodes] : fleet_.nodes) {
      for (const auto& node : nodes) findWinner(clusterId, node);
    }
    std::vector<WonNode> won;
    std::vector<WonNode> awaited;
    for (auto& [name, desired] : decision_.bindings) {
      const WonNode node{name, &desired, winners_[name]};
      if (assign(desired, node.profile)) won.push_back(node);
      if (desired.release && node.profile != nullptr) {
        awaited.push_back(node);
        desired.awaitedBy = node.profile->meta.name;
      }
      desired.clusterWasSeen = fleet_.nodes.contains(desired.assignment.clusterId);
    }
    assignShares(fleet_, ranked_, won, awaited);
    assignCpus(fleet_, decision_, won);
    return std::move(decision_);
  }

 private:
  [[nodiscard]] const api::Checked<std::string>& clusterOf(const api::Profile& profile) const {
    return fleet_.clusterOfProfile.at(profile.meta.name);
  }

  void findWinner(const std::string& clusterId, const std::shared_ptr<const api::Node>& node) {
    std::vector<const api::Profile*> rivals;
    for (const api::Profile* profile : ranked_) {
      if (takesPart(fleet_, *profile, clusterId, *node)) rivals.push_back(profile);
    }
    const auto first = std::ranges::find_if(rivals, [](const api::Profile* rival) { return !rival->spec.suspend; });
    const api::Profile* winner = first == rivals.end() ? nullptr : *first;
    for (const api::Profile* rival : rivals) {
      ++decision_.winners[rival->meta.name][keeperOf(clusterId, *node, winner)];
    }
    const std::string name = api::bindingName(clusterId, node->name);
    if (winner == nullptr && !decision_.bindings.contains(name)) return;
    decision_.bindings[name].node = node;
    winners_[name] = winner;
  }

  /// The name of the profile that has the node: a frozen one that holds it, or else the winner.
  [[nodiscard]] std::string keeperOf(const std::string& clusterId, const api::Node& node,
                                     const api::Profile* winner) const {
    const auto desired = decision_.bindings.find(api::bindingName(clusterId, node.name));
    const auto holder = byName_.find(desired == decision_.bindings.end() ? "" : desired->second.assignment.profile);
    if (holder != byName_.end() && isFrozen(*holder->second)) return holder->first;
    return winner == nullptr ? "" : winner->meta.name;
  }

  /// A profile that cannot say what it wants keeps what it has.
  [[nodiscard]] bool isFrozen(const api::Profile& profile) const {
    const auto& cluster = clusterOf(profile);
    if (profile.meta.deletedAt) return !cluster && cluster.error().reason == api::Reason::Progressing;
    return profile.spec.suspend || !profile.problems.empty() || !cluster;
  }

  /// Returns whether the winner gets the node.
  bool assign(DesiredBinding& desired, const api::Profile* winner) {
    api::Assignment& assignment = desired.assignment;
    const auto found = byName_.find(assignment.profile);
    const api::Profile* holder = found == byName_.end() ? nullptr : found->second;
    const bool nodeIsGone = !desired.node && fleet_.nodes.contains(assignment.clusterId);

    if ((desired.existing && desired.existing->meta.deletedAt) || nodeIsGone) {
      release(desired, holder != nullptr ? holder : winner);
    } else if (holder != nullptr && isFrozen(*holder)) {
      assignment.suspend = holder->spec.suspend;
      assignment.deletionPolicy = holder->spec.deletionPolicy;
    } else if (winner != nullptr) {
      assignment = assignmentBy(*winner, *desired.node);
      return true;
    } else if (isOrphaned(assignment, holder)) {
      assignment.profile.clear();
      assignment.suspend = false;
    } else if (emptiesFirst(desired)) {
      desired.empties = true;
      assignment = {assignment.clusterId, assignment.kubeConfig, assignment.nodeName, assignment.profile};
      if (holder != nullptr) assignment.shrinkPolicy = holder->spec.shrinkPolicy;
    } else {
      release(desired, holder);
    }
    return false;
  }

  /// Only a deletion copes with a container or a cluster that has gone.
  static bool emptiesFirst(const DesiredBinding& desired) {
    if (!desired.node || !desired.existing || desired.existing->originals.empty()) return false;
    const api::Binding& binding = *desired.existing;
    const api::Reason reason = binding.currentCondition().reason;
    if (binding.assignment.size == api::Size{}) {
      return api::isInProgress(reason) || reason == api::Reason::ShrinkBlocked;
    }
    return restoreIsAShrink(binding, binding.originals.back(), binding.status.applied.value_or(api::Size{}).limits);
  }

  static bool isOrphaned(const api::Assignment& assignment, const api::Profile* holder) {
    if (holder == nullptr) {
      return assignment.profile.empty() || assignment.deletionPolicy == api::DeletionPolicy::Orphan;
    }
    return holder->meta.deletedAt && holder->spec.deletionPolicy == api::DeletionPolicy::Orphan;
  }

  /// The shrink policy still follows the profile, so that a restore that waits can be forced.
  static void release(DesiredBinding& desired, const api::Profile* profile) {
    desired.release = true;
    if (profile != nullptr) desired.assignment.shrinkPolicy = profile->spec.shrinkPolicy;
  }

  [[nodiscard]] api::Assignment assignmentBy(const api::Profile& profile, const api::Node& node) const {
    return {.clusterId = *clusterOf(profile),
            .kubeConfig = profile.spec.kubeConfig,
            .nodeName = node.name,
            .profile = profile.meta.name,
            .size = profile.spec.size,
            .shrinkPolicy = profile.spec.shrinkPolicy,
            .deletionPolicy = profile.spec.deletionPolicy};
  }

  const Fleet& fleet_;
  std::map<std::string, const api::Profile*> byName_;
  std::vector<const api::Profile*> ranked_;
  std::map<std::string, const api::Profile*> winners_;
  Decision decision_;
};

}  // namespace

bool DesiredBinding::isMetBy(const api::Binding& binding) const {
  return binding.assignment == assignment && binding.meta.deletedAt.has_value() == release;
}

api::Condition DesiredBinding::condition() const {
  if (!existing || !isMetBy(*existing)) return {};
  api::Condition current = existing->currentCondition();
  if (!api::isReady(current.reason)) return current;
  if (finalSize) return {api::Reason::Waiting, "for other nodes to give up CPUs or their share"};
  return release || empties ? api::Condition{} : current;
}

std::map<std::string, NodeToPlace> nodesToPlace(const Fleet& fleet) {
  std::map<std::string, NodeToPlace> wanted;
  for (const auto& profile : fleet.profiles) {
    if (!profile->spec.pinning && !profile->spec.total.dependsOnHost()) continue;
    for (const auto& [clusterId, nodes] : fleet.nodes) {
      for (const auto& node : nodes) {
        if (!takesPart(fleet, *profile, clusterId, *node)) continue;
        NodeToPlace& entry = wanted[api::bindingName(clusterId, node->name)];
        entry.node = node;
        entry.pinned |= profile->spec.pinning.has_value();
      }
    }
  }
  return wanted;
}

Decision decide(const Fleet& fleet) { return Assigner(fleet).decide(); }

}  // namespace nodefit::plan
