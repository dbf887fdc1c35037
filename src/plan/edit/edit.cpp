#include "nodefit/plan/edit/edit.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace nodefit::plan {
namespace {

/// Whether the object that a change is of has this content. A Node that has gone has any labels.
bool has(const ClusterState& state, const Change& change, const Value& content) {
  if (change.kind == Change::Kind::Profile) return haveSameSpec(contentOf(state.profile(change.name)), content);
  for (const auto& node : state.nodes()) {
    if (node->name != change.name) continue;
    const Value labels{Json(node->state.labels)};
    return std::ranges::all_of(
        content.members(), [&labels](const auto& label) { return labels[label.first].json() == label.second.json(); });
  }
  return true;
}

void applyToProfile(const Change& change, ClusterState& state) {
  Snapshot<api::Profile>& profiles = state.fleet.profiles;
  const auto found = std::ranges::find(profiles, change.name, [](const auto& profile) { return profile->meta.name; });
  const bool exists = found != profiles.end();
  if (!change.after) {
    if (!exists) return;
    api::Profile going = **found;
    going.meta.deletedAt = WallTime();
    *found = std::make_shared<const api::Profile>(std::move(going));
    return;
  }
  Json object = change.after.json();
  const Json ours = Json::array({{{"manager", kOwnManager}, {"fieldsV1", {{"f:spec", Json::object()}}}}});
  object["metadata"]["managedFields"] = exists ? (*found)->object["metadata"]["managedFields"].json() : ours;
  (exists ? *found : profiles.emplace_back()) =
      std::make_shared<const api::Profile>(api::decodeProfile(Value(std::move(object))));
  state.fleet.clusterOfProfile.try_emplace(change.name, state.clusterId);
}

void applyToNode(const Change& change, ClusterState& state) {
  for (auto& node : state.fleet.nodes[state.clusterId]) {
    if (node->name != change.name) continue;
    api::Node relabelled = *node;
    relabelled.state.labels = api::withLabels(node->state.labels, change.after);
    node = std::make_shared<const api::Node>(std::move(relabelled));
  }
}

}  // namespace

const api::Profile* ClusterState::profile(const std::string& name) const {
  for (const auto& one : fleet.profiles) {
    if (one->meta.name == name && !one->meta.deletedAt) return one.get();
  }
  return nullptr;
}

Layers ClusterState::ownProfiles() const {
  Layers layers = ranked(fleet.profiles);
  std::erase_if(layers, [this](const api::Profile* one) {
    return one->meta.deletedAt || !one->problems.empty() || fleet.clusterOfProfile.at(one->meta.name) != clusterId;
  });
  return layers;
}

Snapshot<api::Node> ClusterState::nodes() const {
  const auto found = fleet.nodes.find(clusterId);
  return found == fleet.nodes.end() ? Snapshot<api::Node>() : found->second;
}

api::Assignment ClusterState::assignmentOf(const api::Node& node) const {
  const std::string name = api::bindingName(clusterId, node.name);
  for (const auto& binding : fleet.bindings) {
    if (binding->meta.name == name && !binding->meta.deletedAt) return binding->assignment;
  }
  return {};
}

bool ClusterState::isAfter(const Change& change) const { return has(*this, change, change.after); }
bool ClusterState::isBefore(const Change& change) const { return has(*this, change, change.before); }

ClusterState ClusterState::after(const ChangeSet& changes) const {
  ClusterState next = *this;
  for (const Change& change : changes) {
    (change.kind == Change::Kind::Profile ? applyToProfile : applyToNode)(change, next);
  }
  return next;
}

std::string commandOn(std::string command, const std::set<std::string>& names) {
  for (const std::string& name : names) command += " " + name;
  return command;
}

std::optional<Edit> resumed(const std::string& command, const ClusterState& state) {
  const std::optional<UnfinishedCommand>& unfinished = state.journal.unfinished;
  if (!unfinished || unfinished->command != command) return std::nullopt;
  Edit edit{.command = command,
            .stopsFor = StopsFor::BlockedShrinks,
            .notes = {fmt::format("Finishing the interrupted {}.", command)},
            .history = state.journal.history};
  std::ranges::copy_if(unfinished->subjects, std::inserter(edit.subjects, edit.subjects.end()),
                       [&state](const std::string& name) { return state.profile(name) != nullptr; });
  for (const Change& change : unfinished->changes) {
    if (change.deletesProfile() && state.isAfter(change)) edit.changes.push_back(deletionOf(change.name, nullptr));
  }
  return edit;
}

ChangeSet unwrittenChanges(const ClusterState& state) {
  const std::optional<UnfinishedCommand>& unfinished = state.journal.unfinished;
  if (!unfinished || unfinished->isStored) return {};
  ChangeSet changes;
  std::ranges::copy_if(unfinished->changes, std::back_inserter(changes),
                       [&state](const Change& change) { return state.isBefore(change) && !state.isAfter(change); });
  return changes;
}

}  // namespace nodefit::plan
