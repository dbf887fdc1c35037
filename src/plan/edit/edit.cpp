#include "nodefit/plan/edit/edit.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace nodefit::plan {
namespace {

/// Whether the object that a change is of has this content. A Node that has gone has any labels.
bool has(const ClusterState& state, const Change& change, const Value& content) {
  if (change.kind != Change::Kind::NodeLabels) return haveSameSpec(state.contentFor(change), content);
  for (const auto& node : state.nodes()) {
    if (node->name != change.name) continue;
    const Value labels{Json(node->state.labels)};
    return std::ranges::all_of(
        content.members(), [&labels](const auto& label) { return labels[label.first].json() == label.second.json(); });
  }
  return true;
}

/// Returns the object that has been stored, for the caller to add to, or null after a deletion.
template <class T>
T* applyTo(Snapshot<T>& objects, const Change& change, T (*decode)(const Value&)) {
  const auto found = std::ranges::find(objects, change.name, [](const auto& object) { return object->meta.name; });
  const bool exists = found != objects.end();
  if (!change.after) {
    if (!exists) return nullptr;
    T going = **found;
    going.meta.deletedAt = WallTime();
    *found = std::make_shared<const T>(std::move(going));
    return nullptr;
  }
  Json object = change.after.json();
  const Json ours = Json::array({{{"manager", kOwnManager}, {"fieldsV1", {{"f:spec", Json::object()}}}}});
  object["metadata"]["managedFields"] = exists ? (*found)->object["metadata"]["managedFields"].json() : ours;
  const auto stored = std::make_shared<T>(decode(Value(std::move(object))));
  (exists ? *found : objects.emplace_back()) = stored;
  return stored.get();
}

void applyToProfile(const Change& change, ClusterState& state) {
  const bool isStored = applyTo(state.fleet.profiles, change, api::decodeProfile) != nullptr;
  if (isStored) state.fleet.clusterOfProfile.try_emplace(change.name, state.clusterId);
}

void applyToPool(const Change& change, ClusterState& state) {
  const api::Pool* before = state.pool(change.name);
  const std::int64_t replicas = before != nullptr ? before->spec.replicas : 0;
  api::Pool* stored = applyTo(state.fleet.pools, change, api::decodePool);
  if (stored != nullptr && stored->spec.autoscaling) stored->spec.replicas = replicas;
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

const api::Pool* ClusterState::pool(const std::string& name) const {
  const api::Pool* found = fleet.pool(name);
  return found != nullptr && !found->meta.deletedAt ? found : nullptr;
}

Value ClusterState::contentFor(const Change& change) const {
  return change.kind == Change::Kind::Pool ? contentOf(pool(change.name)) : contentOf(profile(change.name));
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
    switch (change.kind) {
      case Change::Kind::Profile: applyToProfile(change, next); break;
      case Change::Kind::NodeLabels: applyToNode(change, next); break;
      case Change::Kind::Pool: applyToPool(change, next); break;
    }
  }
  return next;
}

std::optional<std::string> poolMeantBy(const std::string& subject) {
  if (!subject.starts_with(kPoolPrefix)) return std::nullopt;
  const auto [space, name] = api::splitName(cut(subject, '/').second);
  return api::joinName(space, name);
}

Result<> requireSubject(const std::string& subject, const ClusterState& state) {
  if (const std::optional<std::string> pool = poolMeantBy(subject)) {
    if (state.fleet.pool(*pool) != nullptr) return {};
    return fail(ErrorKind::NotFound, "there is no pool {}; see `kubectl get pools -A`", quote(*pool));
  }
  if (state.fleet.clusterOfProfile.contains(subject)) return {};
  if (state.fleet.pool(subject) != nullptr) {
    return fail(ErrorKind::NotFound, "{0} is a pool and not a profile; write pool/{0}", subject);
  }
  return fail(ErrorKind::NotFound, "there is no profile {}; see `kubectl get nrp`", quote(subject));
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
    // These change nothing more, and are waited for.
    const bool isAwaited = change.deletesProfile() || change.kind == Change::Kind::Pool;
    const Value present = state.contentFor(change);
    if (isAwaited && state.isAfter(change)) edit.changes.push_back({change.kind, change.name, present, present});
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
