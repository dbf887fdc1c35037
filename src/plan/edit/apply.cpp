#include "nodefit/plan/edit/apply.h"

#include <algorithm>

#include "nodefit/plan/edit/formats.h"
#include "nodefit/plan/edit/scale.h"

namespace nodefit::plan {
namespace {

/// Whether we wrote all of a spec, and not for `set` or `mirror`. What kubectl or Git has touched is theirs.
bool wasStoredByApply(const Value& object) {
  const std::vector<std::string> writers = writersOf(object);
  const auto isUs = [](const std::string& writer) { return writer == kOwnManager; };
  return !writers.empty() && std::ranges::all_of(writers, isUs) && makerOf(object).empty();
}

Result<> applyPools(const std::vector<api::Pool>& files, bool prune, const ClusterState& state, Edit& edit) {
  for (const api::Pool& file : files) {
    const api::Pool* stored = state.pool(file.meta.name);
    if (stored != nullptr && stored->spec.nodeLabels != file.spec.nodeLabels) {
      return fail(ErrorKind::Invalid,
                  "pool {}: nodeLabels cannot change; put a new label into a profile, or make another pool",
                  file.meta.name);
    }
    edit.changes.push_back(changeTo(stored, file.object));
  }
  for (const auto& stored : state.fleet.pools) {
    const std::string& name = stored->meta.name;
    const bool isInFiles = std::ranges::count(files, name, [](const auto& file) { return file.meta.name; }) > 0;
    if (!prune || isInFiles || !wasStoredByApply(stored->object)) continue;
    edit.changes.push_back(deletionOfPool(name, stored.get()));
    edit.notes.push_back(fmt::format("Deleting pool {}, which the files no longer hold.", name));
  }
  return {};
}

bool isOnEveryCluster(std::string_view label) {
  return label == api::kHostnameLabel || label == api::kControlPlaneLabel || api::isPlatformLabel(label);
}

}  // namespace

Result<Edit> apply(const Manifests& files, bool prune, const ClusterState& state) {
  // The highest first, so that no node takes a field for a moment from a profile that is about to be outranked.
  std::vector<api::Profile> ordered = files.profiles;
  std::ranges::sort(ordered, outranks);
  Edit edit{.stopsFor = StopsFor::Nothing};
  for (const api::Profile& file : ordered) {
    edit.changes.push_back(changeTo(state.profile(file.meta.name), exemptFromConversion(file)));
    edit.subjects.insert(file.meta.name);
  }
  std::set<std::string> names = edit.subjects;
  for (const api::Pool& pool : files.pools) names.insert(kPoolPrefix + pool.meta.name);
  edit.command = commandOn("apply", names);
  TRY(applyPools(files.pools, prune, state, edit));
  for (const auto& stored : state.fleet.profiles) {
    const std::string& name = stored->meta.name;
    if (!prune || edit.subjects.contains(name) || !wasStoredByApply(stored->object)) continue;
    edit.changes.push_back(deletionOf(name, stored.get()));
    edit.notes.push_back(fmt::format("Deleting profile {}, which the files no longer hold.", name));
  }
  return edit;
}

Result<Edit> remove(const std::set<std::string>& names, const ClusterState& state) {
  Edit edit{.command = commandOn("delete", names), .stopsFor = StopsFor::BlockedShrinks};
  const bool isResumed = resumed(edit.command, state).has_value();
  std::set<std::string> profiles;
  for (const std::string& name : names) {
    if (!isResumed) TRY(requireSubject(name, state));
    const std::optional<std::string> pool = poolMeantBy(name);
    if (!pool) {
      profiles.insert(name);
      continue;
    }
    edit.changes.push_back(deletionOfPool(*pool, state.pool(*pool)));
    const std::string ofScale = profileNameOfPool(*pool);
    const bool isLeftOver = isResumed && state.fleet.clusterOfProfile.contains(ofScale);
    const api::Profile* stored = state.profile(ofScale);
    if (stored != nullptr ? makerOf(*stored) == "set" : isLeftOver) profiles.insert(ofScale);
  }
  for (const std::string& name : profiles) edit.changes.push_back(deletionOf(name, state.profile(name)));
  return edit;
}

Edit removeAll(const ClusterState& state) {
  Edit edit{.command = "delete --all",
            .stopsFor = StopsFor::BlockedShrinks,
            .concernsEveryNode = true,
            .restoresOrphans = true};
  // The lowest first, so that no node is handed down through the others on its way to being restored.
  for (const api::Profile* profile : ranked(state.fleet.profiles)) {
    edit.changes.insert(edit.changes.begin(), deletionOf(profile->meta.name, profile));
  }
  return edit;
}

Edit uninstall(const ClusterState& state) {
  Edit edit = removeAll(state);
  edit.removesJournal = true;
  for (const auto& pool : state.fleet.pools) {
    edit.changes.insert(edit.changes.begin(), deletionOfPool(pool->meta.name, pool.get()));
  }
  return edit;
}

Edit reconcile(const ClusterState& state) {
  Edit edit{
      .command = "reconcile", .stopsFor = StopsFor::Nothing, .concernsEveryNode = true, .concernsEveryPool = true};
  for (const auto& profile : state.fleet.profiles) {
    if (profile->meta.deletedAt) edit.changes.push_back(deletionOf(profile->meta.name, nullptr));
  }
  return edit;
}

Export exportOf(const ClusterState& state) {
  Export exported;
  for (const api::Profile* profile : ranked(state.fleet.profiles)) {
    if (profile->meta.deletedAt || profile->spec.isEmpty()) continue;
    exported.profiles.push_back(portableContentOf(profile->object));
  }
  for (const auto& pool : state.fleet.pools) {
    if (!pool->meta.deletedAt) exported.pools.push_back(portableContentOf(pool->object));
  }
  std::set<std::string, std::less<>> selectedBy;
  for (const api::Profile* profile : state.ownProfiles()) {
    for (const auto& requirement : profile->spec.nodeSelector.requirements) selectedBy.insert(requirement.key);
  }
  for (const auto& node : state.nodes()) {
    // A pool's worker registers with its labels.
    if (state.fleet.machineOf(node->name) != nullptr) continue;
    for (const auto& [key, value] : node->state.labels) {
      if (selectedBy.contains(key) && !isOnEveryCluster(key)) exported.nodeLabels[node->name][key] = value;
    }
    const api::ProfileSpec orphaned{.nodeSelector = selectorOf({node}),
                                    .priority = INT32_MIN,
                                    .mergePolicy = api::MergePolicy::Merge,
                                    .fields = orphanedLayer(state.assignmentOf(*node))};
    if (!orphaned.isEmpty()) exported.profiles.push_back(api::encodeProfile("orphaned-" + node->name, orphaned));
  }
  return exported;
}

}  // namespace nodefit::plan
