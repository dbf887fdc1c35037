#include "draft.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

bool givesMemory(const api::Fields& fields) {
  return fields.contains("limits.memory") || fields.contains("total.memory");
}

bool speaksOfEviction(const api::ProfileSpec& spec) {
  return spec.fields.contains(api::path::kEvictionMemory) || spec.unset.contains(api::path::kEvictionMemory);
}

std::unexpected<Error> mistakesIn(const api::Profile& profile) {
  std::vector<std::string> mistakes;
  mistakes.reserve(profile.problems.size());
  for (const auto& [field, message] : profile.problems) mistakes.push_back(fmt::format("{}: {}", field, message));
  return fail(ErrorKind::Invalid, "profile {}: {}", profile.meta.name, join(mistakes, "\n"));
}

}  // namespace

Draft::Draft(const ClusterState& state) : state_(state) {
  for (const api::Profile* profile : state.ownProfiles()) profiles_[profile->meta.name] = *profile;
}

Layers Draft::profiles() const {
  Layers layers;
  for (const auto& [name, profile] : profiles_) layers.push_back(&profile);
  std::ranges::sort(layers, [](const api::Profile* one, const api::Profile* other) { return outranks(*one, *other); });
  return layers;
}

Merged Draft::mergedOn(const api::Node& node) const {
  const api::Assignment assignment = state_.assignmentOf(node);
  Layers layers = profiles();
  std::erase_if(layers, [&](const api::Profile* profile) {
    const bool takesNoNewNode = profile->spec.suspend && !assignment.profiles().contains(profile->meta.name);
    return takesNoNewNode || !profile->spec.nodeSelector.matches(node.state.labels);
  });
  return merge(layers, orphanedLayer(assignment));
}

void Draft::touch(const std::string& name) {
  if (std::ranges::count(touched_, name) == 0) touched_.push_back(name);
}

api::Profile& Draft::open(const OwnProfile& own) {
  const api::Profile fresh{
      .meta = {own.name},
      .spec = {.nodeSelector = own.selector, .priority = own.priority, .mergePolicy = api::MergePolicy::Merge}};
  touch(own.name);
  return profiles_.try_emplace(own.name, fresh).first->second;
}

void Draft::write(const OwnProfile& own, const FieldEdit& edit) {
  api::ProfileSpec& spec = open(own).spec;
  const auto [section, resource] = cut(edit.field, '.');
  const bool isTotal = section == "total";
  takeOut(own.name, edit.field);
  if (edit.action == FieldEdit::Action::None && spec.merges() && !isTotal) spec.unset.insert(edit.field);
  if (edit.action != FieldEdit::Action::Give) return;
  spec.fields[edit.field] = edit.value;
  if (isTotal) {
    spec.fields[api::path::kScope] = "Selected";
    takeOut(own.name, api::path::limit(resource));
  }
  const bool isMemory = edit.field == "limits.memory" || edit.field == "total.memory";
  if (isMemory && !speaksOfEviction(spec)) spec.fields[api::path::kEvictionMemory] = api::kAuto;
}

bool Draft::takeOut(const std::string& profile, std::string_view field) {
  const auto found = profiles_.find(profile);
  if (found == profiles_.end()) return false;
  api::ProfileSpec& spec = found->second.spec;
  const bool gaveMemory = givesMemory(spec.fields);
  const std::size_t count =
      std::erase_if(spec.fields, [field](const auto& named) { return api::path::covers(field, named.first); }) +
      std::erase_if(spec.unset, [field](const std::string& named) { return api::path::covers(field, named); });
  if (count == 0) return false;
  // These two came with the fields that have gone.
  if (api::totalOf(spec.fields).empty()) spec.fields.erase(api::path::kScope);
  const bool isAuto = api::hasChoice(spec.fields, api::path::kEvictionMemory, api::kAuto);
  if (isAuto && gaveMemory && !givesMemory(spec.fields)) spec.fields.erase(api::path::kEvictionMemory);
  touch(profile);
  return true;
}

Result<ChangeSet> Draft::changes() const {
  ChangeSet changes;
  for (const std::string& name : touched_) {
    const api::Profile* stored = state_.profile(name);
    if (stored != nullptr && !stored->problems.empty()) return mistakesIn(*stored);
    api::ProfileSpec spec = profiles_.at(name).spec;
    if (stored == nullptr && spec.isEmpty()) continue;
    spec.mergePolicy = spec.mergePolicy.value_or(api::MergePolicy::Replace);
    changes.push_back(TRY(changeToOwnProfile(name, spec, {{kMadeBy, "set"}}, state_)));
  }
  return changes;
}

Result<Change> changeToOwnProfile(const std::string& name, const api::ProfileSpec& spec, const StringMap& labels,
                                  const ClusterState& state) {
  const api::Profile checked = api::decodeProfile(api::encodeProfile(name, spec, labels));
  if (!checked.problems.empty()) return mistakesIn(checked);
  return changeTo(state.profile(name), checked.object);
}

}  // namespace nodefit::plan
