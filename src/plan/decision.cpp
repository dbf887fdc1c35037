#include "nodefit/plan/decision.h"

#include <algorithm>

#include "pinning.h"

namespace nodefit::plan {
namespace {

class Judge {
 public:
  explicit Judge(const Fleet& fleet) : fleet_(fleet) {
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
      decision_.rulings[binding->meta.name] = {.existing = binding, .assignment = binding->assignment};
    }
    for (const auto& [clusterId, nodes] : fleet_.nodes) {
      for (const auto& node : nodes) holdContest(clusterId, node);
    }
    std::vector<PinnedRuling> pinned;
    for (auto& [name, ruling] : decision_.rulings) {
      const api::Profile* winner = winners_[name];
      if (rule(ruling, winner) && winner->spec.pinning) pinned.push_back({&ruling, *winner->spec.pinning});
    }
    assignCpus(fleet_, decision_, pinned);
    return std::move(decision_);
  }

 private:
  [[nodiscard]] const api::Judged<std::string>& clusterOf(const api::Profile& profile) const {
    return fleet_.clusterOfProfile.at(profile.meta.name);
  }

  void holdContest(const std::string& clusterId, const std::shared_ptr<const api::Node>& node) {
    const api::Profile* winner = nullptr;
    for (const api::Profile* profile : ranked_) {
      if (profile->meta.deletedAt || !profile->problems.empty() || clusterOf(*profile) != clusterId ||
          !profile->spec.nodeSelector.matches(node->state.labels)) {
        continue;
      }
      ++decision_.matched[profile->meta.name];
      if (winner == nullptr && !profile->spec.suspend) winner = profile;
    }
    const std::string name = api::bindingName(clusterId, node->name);
    if (winner == nullptr && !decision_.rulings.contains(name)) return;
    decision_.rulings[name].node = node;
    winners_[name] = winner;
  }

  /// A profile that cannot say what it wants keeps what it has.
  [[nodiscard]] bool isFrozen(const api::Profile& profile) const {
    const auto& cluster = clusterOf(profile);
    if (profile.meta.deletedAt) return !cluster && cluster.error().reason == api::Reason::Progressing;
    return profile.spec.suspend || !profile.problems.empty() || !cluster;
  }

  /// Returns whether the winner gets the node.
  bool rule(Ruling& ruling, const api::Profile* winner) {
    api::Assignment& assignment = ruling.assignment;
    const auto found = byName_.find(assignment.profile);
    const api::Profile* holder = found == byName_.end() ? nullptr : found->second;
    const bool nodeIsGone = !ruling.node && fleet_.nodes.contains(assignment.clusterId);

    if ((ruling.existing && ruling.existing->meta.deletedAt) || nodeIsGone) {
      release(ruling, holder != nullptr ? holder : winner);
      ruling.reclaim = winner != nullptr && ruling.existing->currentVerdict().reason == api::Reason::ShrinkBlocked;
    } else if (holder != nullptr && isFrozen(*holder)) {
      assignment.suspend = holder->spec.suspend;
      assignment.deletionPolicy = holder->spec.deletionPolicy;
    } else if (winner != nullptr) {
      assignment = assignmentBy(*winner, *ruling.node);
      return true;
    } else if (isOrphaned(assignment, holder)) {
      assignment.profile.clear();
      assignment.suspend = false;
    } else {
      release(ruling, holder);
    }
    return false;
  }

  static bool isOrphaned(const api::Assignment& assignment, const api::Profile* holder) {
    if (holder == nullptr) {
      return assignment.profile.empty() || assignment.deletionPolicy == api::DeletionPolicy::Orphan;
    }
    return holder->meta.deletedAt && holder->spec.deletionPolicy == api::DeletionPolicy::Orphan;
  }

  /// The shrink policy still follows the profile, so that a restore that waits can be forced.
  static void release(Ruling& ruling, const api::Profile* profile) {
    ruling.release = true;
    if (profile != nullptr) ruling.assignment.shrinkPolicy = profile->spec.shrinkPolicy;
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

api::Verdict Ruling::verdict() const {
  if (!existing || existing->assignment != assignment) return {};
  api::Verdict current = existing->currentVerdict();
  return release && !(existing->meta.deletedAt && api::isFault(current.reason)) ? api::Verdict{} : current;
}

Decision decide(const Fleet& fleet) { return Judge(fleet).decide(); }

}  // namespace nodefit::plan
