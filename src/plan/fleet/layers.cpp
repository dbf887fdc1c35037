#include "nodefit/plan/fleet/layers.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

class Merger {
 public:
  void add(const api::Profile& profile) {
    const std::string& name = profile.meta.name;
    const api::Fields& fields = profile.spec.fields;
    merged_.read.push_back(&profile);
    for (const auto& [field, value] : fields) {
      if (api::path::covers("total", field) || !isOpen(field)) continue;
      if (field != api::path::kEvictionMemory || !api::hasChoice(fields, field, api::kAuto)) {
        take(field, value, name);
      } else if (autoEvictionFrom_.empty()) {
        autoEvictionFrom_ = name;
      }
    }
    for (const std::string_view resource : {api::kCpu, api::kMemory}) addTotal(profile, resource);
    for (const std::string& field : profile.spec.unset) {
      if (isOpen(field)) merged_.sources[field] = name;
    }
  }

  void addOrphaned(const api::Fields& orphaned) {
    for (const auto& [field, value] : orphaned) {
      if (isOpen(field)) take(field, value, "");
    }
    // Nobody can edit that layer, so what has lost its meaning there simply goes.
    for (const api::FieldConflict& conflict : api::conflictsIn(merged_.fields)) {
      const auto source = merged_.sources.find(conflict.field);
      if (!conflict.isIncidental || source == merged_.sources.end() || !source->second.empty()) continue;
      merged_.fields.erase(conflict.field);
      merged_.sources.erase(source);
    }
  }

  [[nodiscard]] bool isCutOff() const { return merged_.isCutOff(); }

  Merged finish() && {
    // Auto gives way to every other layer, and means nothing without memory.
    const bool hasMemory = merged_.fields.contains("limits.memory") || merged_.hasShareOf(api::kMemory);
    if (!autoEvictionFrom_.empty() && hasMemory && isOpen(api::path::kEvictionMemory)) {
      take(api::path::kEvictionMemory, api::kAuto, autoEvictionFrom_);
    }
    std::ranges::copy_if(merged_.read, std::back_inserter(merged_.winners), [this](const api::Profile* profile) {
      return std::ranges::any_of(merged_.sources,
                                 [&](const auto& source) { return source.second == profile->meta.name; });
    });
    // A profile that replaces, and names no field, still holds its nodes.
    if (merged_.winners.empty() && isCutOff()) merged_.winners.push_back(merged_.read.back());
    return std::move(merged_);
  }

 private:
  [[nodiscard]] bool isOpen(std::string_view field) const {
    return !merged_.sources.contains(field) && !merged_.sources.contains(cut(field, '.').first);
  }

  void take(const std::string& field, const api::FieldValue& value, const std::string& source) {
    merged_.fields[field] = value;
    merged_.sources[field] = source;
  }

  /// No node can unset its way out from under a ceiling.
  void addTotal(const api::Profile& profile, std::string_view resource) {
    const api::Fields& fields = profile.spec.fields;
    const auto total = fields.find(api::path::total(resource));
    if (total == fields.end()) return;
    const std::string limit = api::path::limit(resource);
    const bool isSized = merged_.fields.contains(limit) || merged_.hasShareOf(resource);
    const bool isCeiling = api::hasChoice(fields, api::path::kScope, "Selected");
    if (isSized || !(isOpen(limit) || isCeiling)) return;
    merged_.fields.insert(*total);
    merged_.sources[limit] = profile.meta.name;
  }

  Merged merged_;
  std::string autoEvictionFrom_;
};

}  // namespace

bool outranks(const api::Profile& one, const api::Profile& other) {
  if (one.spec.priority != other.spec.priority) return one.spec.priority > other.spec.priority;
  return one.meta.name < other.meta.name;
}

Layers ranked(const Snapshot<api::Profile>& profiles) {
  Layers layers;
  layers.reserve(profiles.size());
  for (const auto& profile : profiles) layers.push_back(profile.get());
  std::ranges::sort(layers, [](const api::Profile* one, const api::Profile* other) { return outranks(*one, *other); });
  return layers;
}

std::string Merged::sourceOf(std::string_view field) const {
  auto found = sources.find(field);
  if (found == sources.end()) found = sources.find(cut(field, '.').first);
  return found == sources.end() ? "" : found->second;
}

api::Condition Merged::refusalFor(const api::FieldConflict& conflict) const {
  const std::string& other = conflict.others.front();
  const std::string source = sourceOf(other);
  std::string relation = fmt::format("does not go with {} of profile {}", other, source);
  if (source.empty()) relation = fmt::format("does not go with the node's {}", other);
  if (conflict.kind == api::FieldConflict::Kind::LacksOther) {
    relation = fmt::format("needs {}, which {}", other,
                           source.empty() ? "no profile gives this node" : fmt::format("profile {} unsets", source));
  }
  const std::string own = sourceOf(conflict.field);
  return {api::Reason::InvalidSpec,
          fmt::format("{} of {} {}: {}", conflict.field, own.empty() ? "the node" : "profile " + own, relation,
                      conflict.message)};
}

Merged merge(const Layers& layers, const api::Fields& orphaned) {
  Merger merger;
  for (const api::Profile* profile : layers) {
    if (!merger.isCutOff()) merger.add(*profile);
  }
  if (!merger.isCutOff() && !orphaned.empty()) merger.addOrphaned(orphaned);
  return std::move(merger).finish();
}

api::Fields orphanedLayer(const api::Assignment& assignment, const std::set<std::string>& leaving) {
  if (assignment.profile.empty() && assignment.orphaned.empty()) return assignment.fields();
  api::Fields layer = assignment.orphaned;
  if (leaving.empty()) return layer;
  StringMap sources = assignment.sourceOfEachField();
  for (const auto& [field, value] : assignment.fields()) {
    if (leaving.contains(sources[field])) layer[field] = value;
  }
  return layer;
}

}  // namespace nodefit::plan
