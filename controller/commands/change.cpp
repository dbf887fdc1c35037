#include "commands/change.h"

#include <nlohmann/json.hpp>

#include "operator/resources.h"
#include "reconcile/observer.h"

namespace nodefit::commands {
namespace {

std::vector<Value> managersOfSpec(const Value& profile) {
  std::vector<Value> entries = profile["metadata"]["managedFields"].items();
  std::erase_if(entries, [](const Value& entry) { return !entry["fieldsV1"]["f:spec"]; });
  return entries;
}

bool isOurEntry(const Value& entry) { return entry["manager"].text() == kOwnManager; }

}  // namespace

plan::Snapshot<api::Profile> Change::appliedTo(plan::Snapshot<api::Profile> profiles) const {
  for (auto& profile : profiles) {
    if (!deleted.contains(profile->meta.name)) continue;
    api::Profile going = *profile;
    going.meta.deletedAt = WallTime();
    profile = std::make_shared<const api::Profile>(std::move(going));
  }
  for (const ProfileFile& file : stored) {
    api::Profile next = file.profile;
    if (force) next.spec.shrinkPolicy = api::ShrinkPolicy::Force;
    std::erase_if(profiles, [&next](const auto& other) { return other->meta.name == next.meta.name; });
    profiles.push_back(std::make_shared<const api::Profile>(std::move(next)));
  }
  return profiles;
}

std::set<std::string> Change::names() const {
  std::set<std::string> all = deleted;
  for (const ProfileFile& file : stored) all.insert(file.profile.meta.name);
  return all;
}

std::vector<ProfileFile> Change::inOrderOfWriting() const {
  std::vector<ProfileFile> ordered = stored;
  const auto rank = [](const ProfileFile& file) {
    return std::pair(-file.profile.spec.priority, file.profile.meta.name);
  };
  std::ranges::sort(ordered, {}, rank);
  return ordered;
}

plan::Fleet fleetAfter(const Change& change, controller::Manager& manager, const std::stop_token& stop) {
  plan::Fleet fleet = manager.settledFleet(change.appliedTo(manager.profiles.all()), stop);
  for (const LabelEdit& edit : fleet.nodes.contains(manager.owner) ? change.nodeLabels : std::vector<LabelEdit>()) {
    for (auto& node : fleet.nodes[manager.owner]) {
      if (node->name != edit.node) continue;
      api::Node edited = *node;
      edited.state.labels[edit.key] = edit.after;
      if (edit.after.empty()) edited.state.labels.erase(edit.key);
      node = std::make_shared<const api::Node>(std::move(edited));
    }
  }
  for (const auto& [name, wanted] :
       change.nodeLabels.empty() ? std::map<std::string, plan::NodeToPlace>() : plan::nodesToPlace(fleet)) {
    if (!fleet.placements.contains(name)) fleet.placements[name] = controller::placeNode(manager.engines, wanted);
  }
  return fleet;
}

Result<StoredProfiles> readStoredProfiles(kube::Client& client) {
  StoredProfiles profiles;
  const Result<std::string> listed = client.list(controller::kProfiles, [&profiles](const Value& object) -> Result<> {
    profiles[object["metadata"]["name"].text()] = object;
    return {};
  });
  if (!failedWith(listed, ErrorKind::NotFound)) TRY(listed);
  return profiles;
}

bool isMadeBySet(const Value& profile) { return profile["metadata"]["labels"][kMadeBy].text() == "set"; }

bool wasStoredByApply(const Value& profile) {
  const std::vector<Value> managers = managersOfSpec(profile);
  return !managers.empty() && std::ranges::all_of(managers, isOurEntry) && !profile["metadata"]["labels"][kMadeBy];
}

std::string lastWriterOf(const Value& profile) {
  const std::vector<Value> managers = managersOfSpec(profile);
  // Times are in whole seconds, and a tie is not ours.
  const auto recency = [](const Value& entry) { return std::pair(entry["time"].text(), !isOurEntry(entry)); };
  return managers.empty() ? "" : std::ranges::max(managers, {}, recency)["manager"].text();
}

Json lastingSpecOf(const Value& profile) {
  const auto ownsPolicy = [](const Value& entry) {
    return isOurEntry(entry) && entry["fieldsV1"]["f:spec"]["f:shrinkPolicy"];
  };
  Json spec = profile["spec"].json();
  if (profile["metadata"]["labels"][kMadeBy] && std::ranges::any_of(managersOfSpec(profile), ownsPolicy)) {
    spec.erase("shrinkPolicy");
  }
  return spec;
}

}  // namespace nodefit::commands
