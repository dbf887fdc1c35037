#include "nodefit/plan/edit/formats.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <ranges>

#include "nodefit/plan/edit/set.h"

namespace nodefit::plan {
namespace {

/// Third release: with "cpu" or "memory" after it. A limit that still has this label's value is a share of a total.
constexpr const char* kShareLabel = "nodefit.dev/share-of-";
/// Second release: what `undo` went back to. A profile that it had made has none.
constexpr const char* kPreviousSpec = "nodefit.dev/previous-spec";

bool isOfEarlierRelease(const api::Profile& profile) {
  if (profile.spec.mergePolicy) return false;
  if (makerOf(profile) == "mirror") return wasLastWrittenByUs(profile.object);
  return makerOf(profile) == "set" && std::ranges::count(writersOf(profile.object), kOwnManager) > 0;
}

bool matches(const api::Profile& profile, const api::Node& node) {
  return profile.spec.nodeSelector.matches(node.state.labels);
}

Snapshot<api::Node> nodesSelectedBy(const api::Profile& profile, const ClusterState& state) {
  Snapshot<api::Node> nodes = state.nodes();
  std::erase_if(nodes, [&profile](const auto& node) { return !matches(profile, *node); });
  return nodes;
}

Layers layersBeneath(const api::Profile& profile, const api::Node& node, const ClusterState& state) {
  Layers layers = state.ownProfiles();
  std::erase_if(layers,
                [&](const api::Profile* other) { return !outranks(profile, *other) || !matches(*other, node); });
  return layers;
}

api::Quantity limitOf(const api::Assignment& assignment, std::string_view resource) {
  api::Limits limits = assignment.size.limits;
  limits.cpus.reset();
  return api::amountOf(api::Size{limits}.advertisedCapacity(), resource);
}

std::optional<api::Quantity> frozenShareOf(const api::Profile& profile, std::string_view resource) {
  const auto labelled =
      api::Quantity::parse(profile.object["metadata"]["labels"][kShareLabel + std::string(resource)].text());
  const auto limit = profile.spec.fields.find(api::path::limit(resource));
  if (!labelled || limit == profile.spec.fields.end() || limit->second != api::FieldValue(*labelled)) {
    return std::nullopt;
  }
  return *labelled;
}

/// Whether these frozen shares of one amount were of a total that is stored. One that named nodes had was not.
bool areOfStoredTotal(const Layers& frozen, std::string_view resource, const api::Quantity& amount,
                      const ClusterState& state) {
  const Layers beneath = layersBeneath(*frozen.front(), *nodesSelectedBy(*frozen.front(), state).front(), state);
  const auto total = std::ranges::find_if(
      beneath, [resource](const api::Profile* one) { return one->spec.fields.contains(api::path::total(resource)); });
  if (total == beneath.end()) return false;
  const auto hasAnotherShare = [&](const auto& node) {
    const api::Assignment assignment = state.assignmentOf(*node);
    return assignment.profile == (*total)->meta.name && limitOf(assignment, resource) != amount;
  };
  return frozen.size() == 1 || std::ranges::none_of(state.nodes(), hasAnotherShare);
}

/// The totals that were given to named nodes, of which only the shares were stored.
ChangeSet rebuildTotals(const Layers& earlier, const ClusterState& state) {
  std::map<std::pair<std::string_view, api::Quantity>, Layers> byShare;
  for (const api::Profile* profile : std::views::reverse(earlier)) {
    if (profile->spec.priority != kPriorityOfNode || nodesSelectedBy(*profile, state).size() != 1) continue;
    for (const std::string_view resource : {api::kCpu, api::kMemory}) {
      if (const auto amount = frozenShareOf(*profile, resource)) byShare[{resource, *amount}].push_back(profile);
    }
  }
  std::map<std::string, api::ProfileSpec> specs;
  for (const auto& [share, frozen] : byShare) {
    const auto [resource, amount] = share;
    if (areOfStoredTotal(frozen, resource, amount, state)) continue;
    Snapshot<api::Node> nodes;
    api::Quantity sum;
    for (const api::Profile* profile : frozen) {
      nodes.push_back(nodesSelectedBy(*profile, state).front());
      sum = sum + amount;
    }
    const api::ProfileSpec fresh{selectorOf(nodes), kPriorityOfNamedNodes, api::MergePolicy::Merge};
    api::Fields& fields = specs.try_emplace(profileNameFor(nodes), fresh).first->second.fields;
    fields[api::path::total(resource)] = sum;
    fields[api::path::kScope] = "Selected";
  }
  ChangeSet changes;
  for (const auto& [name, spec] : specs) {
    changes.push_back(changeTo(state.profile(name), api::encodeProfile(name, spec, {{kMadeBy, "set"}})));
  }
  return changes;
}

/// The second release wrote totals with no scope, and took the share of a node that left out of them.
void makeCeiling(const api::Profile& profile, const ClusterState& state, api::Fields& fields) {
  const api::Total total = api::totalOf(fields);
  if (total.empty() || total.isCeiling) return;
  fields[api::path::kScope] = "Selected";
  for (const std::string_view resource : {api::kCpu, api::kMemory}) {
    const auto found = fields.find(api::path::total(resource));
    auto* amount = found == fields.end() ? nullptr : std::get_if<api::Quantity>(&found->second);
    if (amount == nullptr) continue;
    for (const auto& node : nodesSelectedBy(profile, state)) {
      const api::Assignment assignment = state.assignmentOf(*node);
      if (assignment.profile != profile.meta.name) *amount = *amount + limitOf(assignment, resource);
    }
  }
}

/// `--force` wrote it into the profile, and the second release left it there.
bool hasLeftoverForce(const api::Profile& profile) {
  return std::ranges::any_of(profile.object["metadata"]["managedFields"].items(), [](const Value& entry) {
    return entry["manager"].text() == kOwnManager && entry["fieldsV1"]["f:spec"]["f:shrinkPolicy"];
  });
}

/// A mirror used to outrank `set`. It moves beneath that now only if no node's size would change.
std::int64_t priorityOfMirror(const api::Profile& profile, const ClusterState& state) {
  for (const auto& node : nodesSelectedBy(profile, state)) {
    const Layers beneath = layersBeneath(profile, *node, state);
    if (!beneath.empty() && beneath.front()->spec.priority >= kPriorityOfMirror) return profile.spec.priority;
  }
  return kPriorityOfMirror;
}

/// Whether every node would take the same from the layers beneath.
bool isCopy(const api::Profile& profile, const std::string& field, const std::vector<Merged>& beneath) {
  const auto [section, resource] = cut(field, '.');
  const bool wasShare = section == "limits" && frozenShareOf(profile, resource);
  const auto givesIt = [&, name = resource](const Merged& merged) {
    const auto found = merged.fields.find(field);
    return found == merged.fields.end() ? wasShare && merged.hasShareOf(name)
                                        : found->second == profile.spec.fields.at(field);
  };
  return section != "total" && !beneath.empty() && std::ranges::all_of(beneath, givesIt);
}

/// Unsets what the profile used to hide. Returns false if that is a ceiling, which no unset hides.
bool hide(const Merged& beneath, const api::Profile& profile, const ClusterState& state, api::ProfileSpec& spec) {
  const api::Fields& own = profile.spec.fields;
  for (const auto& [field, source] : beneath.sources) {
    const auto [section, resource] = cut(field, '.');
    const bool isShare = section == "limits" && beneath.hasShareOf(resource);
    const bool isOwn = own.contains(field) || (section == "limits" && own.contains(api::path::total(resource)));
    if (isOwn || !(isShare || beneath.fields.contains(field))) continue;
    if (isShare && api::totalOf(state.profile(source)->spec.fields).isCeiling) return false;
    spec.unset.insert(field);
  }
  return true;
}

/// The profiles beneath it have been converted already.
api::ProfileSpec asLayer(const api::Profile& profile, const ClusterState& state) {
  api::ProfileSpec whole = profile.spec;
  whole.mergePolicy = api::MergePolicy::Replace;
  if (hasLeftoverForce(profile)) whole.fields.erase(api::path::kShrinkPolicy);
  makeCeiling(profile, state, whole.fields);

  api::ProfileSpec spec = whole;
  spec.mergePolicy = api::MergePolicy::Merge;
  std::vector<Merged> beneath;
  for (const auto& node : nodesSelectedBy(profile, state)) {
    Layers layers = layersBeneath(profile, *node, state);
    if (!hide(merge(layers), profile, state, spec)) return whole;
    std::erase_if(layers, [](const api::Profile* layer) { return layer->spec.suspend; });
    if (!hide(beneath.emplace_back(merge(layers)), profile, state, spec)) return whole;
  }
  if (makerOf(profile) == "mirror") {
    spec.priority = priorityOfMirror(profile, state);
  } else {
    std::erase_if(spec.fields, [&](const auto& named) {
      return named.first != api::path::kScope && isCopy(profile, named.first, beneath);
    });
  }
  return spec;
}

Change conversionOf(const api::Profile& profile, const ClusterState& state) {
  const Value wanted = api::encodeProfile(profile.meta.name, asLayer(profile, state), {{kMadeBy, makerOf(profile)}});
  Change change = changeTo(&profile, wanted);
  Json after = change.after.json();
  for (const char* resource : {"cpu", "memory"}) after["metadata"]["labels"].erase(kShareLabel + std::string(resource));
  change.after = Value(std::move(after));
  return change;
}

/// The third release kept each profile's last change, with the number of its command.
std::map<std::int64_t, ChangeSet> changesOfThirdRelease(const Value& root) {
  std::map<std::int64_t, ChangeSet> byCommand;
  for (const Value& edit : root["nodeLabels"].items()) {
    const auto labels = [&edit](std::string_view side) {
      return Value(Json{{edit["key"].text(), edit[side].text().empty() ? Json() : edit[side].json()}});
    };
    byCommand[root["labellingCommand"].integer()].push_back(
        {Change::Kind::NodeLabels, edit["node"].text(), labels("before"), labels("after")});
  }
  for (const auto& [name, entry] : root["profiles"].members()) {
    byCommand[entry["command"].integer()].push_back({Change::Kind::Profile, name, entry["before"], entry["after"]});
  }
  return byCommand;
}

std::optional<Change> changeOfSecondRelease(const api::Profile& profile) {
  const Value previous = profile.object["metadata"]["annotations"][kPreviousSpec];
  const Value spec = Value::parse(previous.text()).value_or(Value());
  const bool isKnown = previous ? static_cast<bool>(spec) : profile.meta.generation == 1;
  if (!isKnown || profile.meta.deletedAt || !wasLastWrittenByUs(profile.object)) return std::nullopt;
  Change change{Change::Kind::Profile, profile.meta.name, {}, portableContentOf(profile.object)};
  if (!spec) return change;
  Json before = change.after.json();
  before["spec"] = spec.json();
  if (makerOf(profile) == "set") before["spec"].erase("shrinkPolicy");
  change.before = Value(std::move(before));
  return change;
}

/// What a command would have changed, had the profiles before and after it been converted.
ChangeSet converted(const ChangeSet& changes, const ClusterState& before, const ClusterState& after) {
  const ClusterState from = before.after(convertProfiles(before));
  const ClusterState to = after.after(convertProfiles(after));
  ChangeSet differences;
  std::ranges::copy_if(changes, std::back_inserter(differences),
                       [](const Change& change) { return change.kind == Change::Kind::NodeLabels; });
  std::set<std::string> names;
  for (const ClusterState* state : {&from, &to}) {
    for (const auto& profile : state->fleet.profiles) names.insert(profile->meta.name);
  }
  for (const std::string& name : names) {
    const Change change{Change::Kind::Profile, name, contentOf(from.profile(name)), contentOf(to.profile(name))};
    // A command may have changed nothing but copies. It is still the last change to that profile.
    if (change.hasEffect() || std::ranges::count(changes, name, &Change::name) > 0) differences.push_back(change);
  }
  return differences;
}

}  // namespace

ChangeSet convertProfiles(const ClusterState& state) {
  // The lowest first: each stays hidden until the one above it is converted, so no size changes in between.
  Layers earlier = state.ownProfiles();
  std::erase_if(earlier, [](const api::Profile* profile) { return !isOfEarlierRelease(*profile); });
  if (earlier.empty()) return {};
  std::ranges::reverse(earlier);
  ChangeSet changes = rebuildTotals(earlier, state);
  for (const api::Profile* profile : earlier) changes.push_back(conversionOf(*profile, state.after(changes)));
  return changes;
}

History convertHistory(const ClusterState& state) {
  if (!state.journal.earlierFormat) return state.journal.history;
  const Value root = *state.journal.earlierFormat;
  History history;
  for (const auto& profile : state.fleet.profiles) {
    const std::optional<Change> change = changeOfSecondRelease(*profile);
    if (change && !root["profiles"][profile->meta.name]) history.done.push_back({"", {*change}});
  }
  for (auto& [number, changes] : changesOfThirdRelease(root)) {
    history.done.push_back({fmt::format("command {}", number), std::move(changes)});
  }
  ClusterState before = state;
  for (History::Entry& entry : std::views::reverse(history.done)) {
    // The second release's changes are in no known order, so each is taken back from the present.
    const ClusterState after = (entry.command.empty() ? state : before).after(entry.changes);
    before = after.after(reversed(entry.changes));
    entry.changes = converted(entry.changes, before, after);
  }
  return history;
}

Value exemptFromConversion(const api::Profile& file) {
  if (makerOf(file).empty() || file.spec.mergePolicy) return file.object;
  Json object = file.object.json();
  object["spec"]["mergePolicy"] = "Replace";
  return Value(std::move(object));
}

}  // namespace nodefit::plan
