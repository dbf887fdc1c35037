#include "nodefit/plan/fleet/decision.h"

#include <algorithm>

#include "nodefit/plan/node/target.h"
#include "resolve.h"

namespace nodefit::plan {
namespace {

std::set<std::string> namesOf(const Layers& layers) {
  std::set<std::string> names;
  for (const api::Profile* profile : layers) names.insert(profile->meta.name);
  return names;
}

bool restoreTakesAway(const api::Binding& binding) {
  const api::Limits present = binding.status.applied.value_or(api::Size{}).limits;
  return !binding.originals.empty() && restoreIsAShrink(binding, binding.originals.back(), present);
}

/// Only a deletion copes with a container or a cluster that has gone.
bool emptiesFirst(const DesiredBinding& desired) {
  if (!desired.node || !desired.existing || desired.existing->originals.empty()) return false;
  const api::Binding& binding = *desired.existing;
  const api::Reason reason = binding.currentCondition().reason;
  if (binding.assignment.size == api::Size{}) return api::isInProgress(reason) || reason == api::Reason::ShrinkBlocked;
  return restoreTakesAway(binding);
}

/// A command's `--force` holds for the size that it was given for, until the node has that.
bool staysForced(const DesiredBinding& desired) {
  if (!desired.existing || !desired.existing->assignment.forced) return false;
  const api::Binding& binding = *desired.existing;
  const bool hasArrived = api::isReady(binding.currentCondition().reason) && !binding.meta.deletedAt;
  return !hasArrived && desired.assignment.size == binding.assignment.size;
}

class Assigner {
 public:
  explicit Assigner(const Fleet& fleet) : fleet_(fleet), ranked_(ranked(fleet.profiles)) {
    for (const auto& machine : fleet.machines) {
      const bool isMade = !machine->status.containerId.empty();
      if (isMade && fleet.isLeaving(*machine)) {
        leaving_.insert(api::bindingName(fleet.ownClusterId, machine->nodeName()));
      }
    }
  }

  Decision decide() && {
    for (const auto& binding : fleet_.bindings) {
      decision_.bindings[binding->meta.name] = {.existing = binding, .assignment = binding->assignment};
    }
    for (const auto& [clusterId, nodes] : fleet_.nodes) {
      for (const auto& node : nodes) {
        DesiredBinding& desired = decision_.bindings[api::bindingName(clusterId, node->name)];
        desired.node = node;
        desired.assignment.clusterId = clusterId;
      }
    }
    for (auto& [name, desired] : decision_.bindings) assign(name, desired);
    std::erase_if(decision_.bindings, [](const auto& entry) {
      return !entry.second.existing && entry.second.winners.empty() && !entry.second.isExpected();
    });

    assignShares(fleet_, ranked_, layered_, decision_);
    for (const LayeredNode& node : layered_) refuseConflicts(node);
    holdBackGrowth(fleet_, ranked_, layered_);
    assignCpus(fleet_, decision_, layered_);
    for (auto& [name, desired] : decision_.bindings) desired.assignment.forced = staysForced(desired);
    for (const auto& [name, desired] : decision_.bindings) {
      if (desired.isExpected()) decision_.expected[desired.node->name] = desired;
    }
    std::erase_if(decision_.bindings, [](const auto& entry) { return entry.second.isExpected(); });
    return std::move(decision_);
  }

 private:
  [[nodiscard]] Layers profilesThat(const auto& isMeant) const {
    Layers layers;
    std::ranges::copy_if(ranked_, std::back_inserter(layers), [&](const api::Profile* one) { return isMeant(*one); });
    return layers;
  }

  /// A profile that cannot say what it wants keeps what it has.
  [[nodiscard]] bool isFrozen(const api::Profile& profile) const {
    const auto& cluster = fleet_.clusterOfProfile.at(profile.meta.name);
    if (profile.meta.deletedAt) return !cluster && cluster.error().reason == api::Reason::Progressing;
    return profile.spec.suspend || !profile.problems.empty() || !cluster;
  }

  void assign(const std::string& name, DesiredBinding& desired) {
    const api::Assignment& assignment = desired.assignment;
    const std::set<std::string> recorded = assignment.profiles();
    const Layers holders = profilesThat([&](const api::Profile& one) { return recorded.contains(one.meta.name); });
    const Layers selecting = profilesThat([&](const api::Profile& one) {
      return desired.node && selects(fleet_, one, assignment.clusterId, *desired.node);
    });
    Layers active = selecting;
    std::erase_if(active, [](const api::Profile* profile) { return profile->spec.suspend; });
    const api::Fields orphaned =
        isLeftWhole(assignment, holders) ? assignment.fields() : orphanedLayer(assignment, leavingOrphaned(holders));
    Merged merged = merge(active, orphaned);

    desired.clusterWasSeen = fleet_.nodes.contains(assignment.clusterId);
    const bool nodeIsGone = !desired.node && desired.clusterWasSeen;
    const bool anyIsFrozen = std::ranges::any_of(holders, [this](const api::Profile* one) { return isFrozen(*one); });
    // A worker keeps its size while it is drained, and its Machine deletes its binding.
    const bool isLeaving = desired.existing && leaving_.contains(name);
    if ((desired.existing && desired.existing->meta.deletedAt) || (nodeIsGone && !isLeaving)) {
      desired.winners = namesOf(merged.winners);
      release(desired, holders.empty() ? merged.winners : holders);
      desired.isAwaited = !merged.winners.empty();
      if (desired.isAwaited) layered_.push_back({name, &desired, merged, api::settingsOf(merged.fields)});
    } else if (anyIsFrozen || isLeaving) {
      keep(desired, holders, orphaned);
    } else if (merged.winners.empty() && isLeftWhole(assignment, holders)) {
      orphanWhole(desired.assignment);
    } else if (desired.node && !(merged.winners.empty() && orphaned.empty())) {
      takeLayers(name, desired, merged, orphaned);
    } else {
      restore(desired, holders);
    }
    if (!desired.isExpected()) noteStandings(selecting, desired, anyIsFrozen ? Merged() : merged);
  }

  /// The deleted profiles whose fields stay, because they or a profile above them say Orphan.
  static std::set<std::string> leavingOrphaned(const Layers& holders) {
    std::set<std::string> leaving;
    Layers above;
    for (const api::Profile* holder : holders) {
      above.push_back(holder);
      if (holder->meta.deletedAt && policiesOf(above).deletionPolicy == api::DeletionPolicy::Orphan) {
        leaving.insert(holder->meta.name);
      }
    }
    return leaving;
  }

  static api::Settings policiesOf(const Layers& layers) { return api::settingsOf(merge(layers).fields); }

  /// Whether a node that no profile wins keeps all that it has.
  static bool isLeftWhole(const api::Assignment& assignment, const Layers& holders) {
    if (assignment.profile.empty()) return assignment.orphaned.empty();
    if (holders.empty()) return assignment.deletionPolicy == api::DeletionPolicy::Orphan;
    const bool allAreDeleted =
        std::ranges::all_of(holders, [](const auto* one) { return one->meta.deletedAt.has_value(); });
    return allAreDeleted && policiesOf(holders).deletionPolicy == api::DeletionPolicy::Orphan;
  }

  static void orphanWhole(api::Assignment& assignment) {
    assignment.profile.clear();
    assignment.sources.clear();
    assignment.orphaned.clear();
    assignment.suspend = false;
  }

  /// A profile that is deleted meanwhile lets go of the node, so that its finalizer need not wait.
  void keep(DesiredBinding& desired, const Layers& holders, const api::Fields& orphaned) const {
    api::Assignment& assignment = desired.assignment;
    assignment.deletionPolicy = policiesOf(holders).deletionPolicy;
    assignment.suspend = false;
    assignment.orphaned = orphaned;
    assignment.profile.clear();
    for (const api::Profile* holder : holders) {
      if (holder->meta.deletedAt && !isFrozen(*holder)) continue;
      if (isFrozen(*holder) && desired.frozenBy.empty()) desired.frozenBy = holder->meta.name;
      assignment.suspend |= holder->spec.suspend;
      if (assignment.profile.empty()) assignment.profile = holder->meta.name;
      desired.winners.insert(holder->meta.name);
    }
    for (auto& [field, source] : assignment.sources) {
      if (!desired.winners.contains(source)) source.clear();
    }
  }

  void takeLayers(const std::string& name, DesiredBinding& desired, const Merged& merged, const api::Fields& orphaned) {
    const api::Settings settings = api::settingsOf(merged.fields);
    const api::Profile* first = merged.winners.empty() ? nullptr : merged.winners.front();
    api::Assignment& assignment = desired.assignment;
    assignment = {.clusterId = assignment.clusterId,
                  .kubeConfig = first != nullptr ? first->spec.kubeConfig : assignment.kubeConfig,
                  .nodeName = desired.node->name,
                  .profile = first != nullptr ? first->meta.name : "",
                  .size = settings.size,
                  .shrinkPolicy = settings.shrinkPolicy,
                  .deletionPolicy = settings.deletionPolicy,
                  .orphaned = merged.isCutOff() ? api::Fields() : orphaned};
    const auto isOfAnother = [&assignment](const auto& source) { return source.second != assignment.profile; };
    if (std::ranges::any_of(merged.sources, isOfAnother)) assignment.sources = merged.sources;
    desired.winners = namesOf(merged.winners);
    desired.isReplaced = merged.isCutOff();
    layered_.push_back({name, &desired, merged, settings});
  }

  static void restore(DesiredBinding& desired, const Layers& holders) {
    if (!emptiesFirst(desired)) {
      release(desired, holders);
      return;
    }
    desired.empties = true;
    api::Assignment& assignment = desired.assignment;
    assignment = {.clusterId = assignment.clusterId,
                  .kubeConfig = assignment.kubeConfig,
                  .nodeName = assignment.nodeName,
                  .profile = assignment.profile,
                  .shrinkPolicy = policiesOf(holders).shrinkPolicy,
                  .sources = assignment.sources};
    desired.winners = assignment.profiles();
  }

  /// The shrink policy still follows the profiles, so that a restore that waits can be forced.
  static void release(DesiredBinding& desired, const Layers& profiles) {
    desired.release = true;
    desired.winners.merge(desired.assignment.profiles());
    if (!profiles.empty()) desired.assignment.shrinkPolicy = policiesOf(profiles).shrinkPolicy;
  }

  void noteStandings(const Layers& selecting, const DesiredBinding& desired, const Merged& merged) {
    std::string keeper = desired.winners.empty() ? "" : *desired.winners.begin();
    if (!merged.winners.empty()) keeper = merged.winners.front()->meta.name;
    for (const api::Profile* profile : selecting) {
      const std::string& name = profile->meta.name;
      Standing& standing = decision_.standings[name];
      ++standing.matched;
      if (!desired.winners.contains(name)) {
        if (!keeper.empty()) ++standing.lostTo[keeper];
        continue;
      }
      for (const auto& [field, value] : profile->spec.fields) {
        const std::string source = merged.sourceOf(field);
        if (!source.empty() && source != name) standing.overriddenBy[source].insert(field);
      }
    }
  }

  /// Each profile has been checked by itself. These are the rules that two of them can break between them.
  static void refuseConflicts(const LayeredNode& node) {
    if (node.desired->isAwaited) return;
    api::Assignment& assignment = node.desired->assignment;
    std::vector<api::FieldConflict> conflicts = api::conflictsIn(node.merged.fields);
    if (conflicts.empty() && !assignment.sources.empty()) conflicts = api::checkReservations(assignment.size);
    if (!conflicts.empty()) assignment.refusal = node.merged.refusalFor(conflicts.front());
    // Swap goes with memory, which a total has only now given.
    api::Limits& limits = assignment.size.limits;
    limits.swap = limits.memory ? std::optional(limits.swap.value_or(api::Bytes{})) : std::nullopt;
  }

  const Fleet& fleet_;
  const Layers ranked_;
  std::set<std::string> leaving_;  ///< The names of their bindings.
  std::vector<LayeredNode> layered_;
  Decision decision_;
};

}  // namespace

bool selects(const Fleet& fleet, const api::Profile& profile, const std::string& clusterId, const api::Node& node) {
  const bool isValid = !profile.meta.deletedAt && profile.problems.empty();
  return isValid && fleet.clusterOfProfile.at(profile.meta.name) == clusterId &&
         profile.spec.nodeSelector.matches(node.state.labels);
}

bool DesiredBinding::isMetBy(const api::Binding& binding) const {
  return binding.assignment == assignment && binding.meta.deletedAt.has_value() == release;
}

bool DesiredBinding::isUnplaced() const { return assignment.refusal && !api::isStalled(assignment.refusal->reason); }

bool DesiredBinding::mayShrink() const {
  return existing && (restores() ? restoreTakesAway(*existing) : existing->status.applied != goal());
}

api::Size DesiredBinding::goal() const { return restores() ? api::Size{} : finalSize.value_or(assignment.size); }

api::Condition DesiredBinding::condition() const {
  if (!existing || !isMetBy(*existing)) return {};
  api::Condition current = existing->currentCondition();
  if (!api::isReady(current.reason)) return current;
  if (finalSize) return {api::Reason::Waiting, "waiting for other nodes to give up CPUs or their share"};
  return restores() ? api::Condition{} : current;
}

std::map<std::string, NodeToPlace> nodesToPlace(const Fleet& fleet) {
  // The pinning of an orphaned layer is in no profile.
  std::set<std::string> pinnedAlready;
  for (const auto& binding : fleet.bindings) {
    const api::Assignment& assignment = binding->assignment;
    if (assignment.size.limits.cpus || assignment.orphaned.contains(api::path::kPinning)) {
      pinnedAlready.insert(binding->meta.name);
    }
  }
  std::map<std::string, NodeToPlace> wanted;
  for (const auto& [clusterId, nodes] : fleet.nodes) {
    for (const auto& node : nodes) {
      const std::string name = api::bindingName(clusterId, node->name);
      bool pinned = pinnedAlready.contains(name);
      bool sharesHost = false;
      for (const auto& profile : fleet.profiles) {
        if (!selects(fleet, *profile, clusterId, *node)) continue;
        pinned |= profile->spec.fields.contains(api::path::kPinning);
        sharesHost |= api::totalOf(profile->spec.fields).dependsOnHost();
      }
      if (pinned || sharesHost) wanted[name] = {node, pinned};
    }
  }
  return wanted;
}

Decision assignSizes(const Fleet& fleet) { return Assigner(fleet).decide(); }

}  // namespace nodefit::plan
