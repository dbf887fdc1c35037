#include "nodefit/plan/edit/apply.h"

#include <algorithm>

#include "nodefit/plan/edit/formats.h"
#include "nodefit/plan/edit/set.h"

namespace nodefit::plan {
namespace {

/// Whether we wrote all of a profile's spec, and not for `set` or `mirror`. What kubectl or Git has touched is theirs.
bool wasStoredByApply(const api::Profile& profile) {
  const std::vector<std::string> writers = writersOf(profile);
  const auto isUs = [](const std::string& writer) { return writer == kOwnManager; };
  return !writers.empty() && std::ranges::all_of(writers, isUs) && makerOf(profile).empty();
}

bool isOnEveryCluster(std::string_view label) {
  return label == api::kHostnameLabel || label == api::kControlPlaneLabel || label.ends_with("kubernetes.io/os") ||
         label.ends_with("kubernetes.io/arch");
}

}  // namespace

Edit apply(const std::vector<api::Profile>& files, bool prune, const ClusterState& state) {
  // The highest first, so that no node takes a field for a moment from a profile that is about to be outranked.
  std::vector<api::Profile> ordered = files;
  std::ranges::sort(ordered, outranks);
  Edit edit{.stopsFor = StopsFor::Nothing};
  for (const api::Profile& file : ordered) {
    edit.changes.push_back(changeTo(state.profile(file.meta.name), exemptFromConversion(file)));
    edit.subjects.insert(file.meta.name);
  }
  edit.command = commandOn("apply", edit.subjects);
  for (const auto& stored : state.fleet.profiles) {
    const std::string& name = stored->meta.name;
    if (!prune || edit.subjects.contains(name) || !wasStoredByApply(*stored)) continue;
    edit.changes.push_back(deletionOf(name, stored.get()));
    edit.notes.push_back(fmt::format("Deleting profile {}, which the files no longer hold.", name));
  }
  return edit;
}

Result<Edit> remove(const std::set<std::string>& names, const ClusterState& state) {
  Edit edit{.command = commandOn("delete", names), .stopsFor = StopsFor::BlockedShrinks};
  const bool isResumed = resumed(edit.command, state).has_value();
  for (const std::string& name : names) {
    if (!state.fleet.clusterOfProfile.contains(name) && !isResumed) {
      return fail(ErrorKind::NotFound, "there is no profile {}; see `kubectl get nrp`", quote(name));
    }
    edit.changes.push_back(deletionOf(name, state.profile(name)));
  }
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

Edit reconcile(const ClusterState& state) {
  Edit edit{.command = "reconcile", .stopsFor = StopsFor::Nothing, .concernsEveryNode = true};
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
  std::set<std::string, std::less<>> selectedBy;
  for (const api::Profile* profile : state.ownProfiles()) {
    for (const auto& requirement : profile->spec.nodeSelector.requirements) selectedBy.insert(requirement.key);
  }
  for (const auto& node : state.nodes()) {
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
