#include "nodefit/plan/edit/change.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <ranges>

namespace nodefit::plan {
namespace {

/// Lets a later `apply`, ours or kubectl's, remove what its file no longer holds.
constexpr const char* kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";

Value contentFrom(const Value& object, const StringMap& labels, const StringMap& annotations) {
  Json meta{{"name", object["metadata"]["name"].text()}};
  if (!labels.empty()) meta["labels"] = labels;
  if (!annotations.empty()) meta["annotations"] = annotations;
  return Value(Json{{"apiVersion", api::kApiVersion},
                    {"kind", api::kProfileKind},
                    {"metadata", meta},
                    {"spec", object["spec"].json()}});
}

/// The labels or annotations of `present`, changed as they were from `before` to `after`.
StringMap carriedOver(std::string_view part, const Value& present, const Value& before, const Value& after) {
  StringMap entries = after["metadata"][part].textMap();
  for (const auto& [key, text] : present["metadata"][part].textMap()) {
    if (!before["metadata"][part][key]) entries.emplace(key, text);
  }
  return entries;
}

}  // namespace

bool Change::hasEffect() const {
  if (kind == Kind::NodeLabels) return before.json() != after.json();
  if (!haveSameSpec(before, after)) return true;
  return before && portableContentOf(before)["metadata"].json() != portableContentOf(after)["metadata"].json();
}

ChangeSet reversed(const ChangeSet& changes) {
  ChangeSet back;
  ChangeSet deletions;
  for (const auto& [kind, name, before, after] : std::views::reverse(changes)) {
    const Change change{kind, name, after, before};
    (change.deletesProfile() ? deletions : back).push_back(change);
  }
  // A node passes straight to the profile that comes back, and is not restored in between.
  back.insert(back.end(), deletions.begin(), deletions.end());
  return back;
}

ChangeSet combined(ChangeSet first, const ChangeSet& second) {
  for (const Change& change : second) {
    const auto isOfSameProfile = [&change](const Change& one) {
      return one.kind == Change::Kind::Profile && change.kind == one.kind && one.name == change.name;
    };
    if (const auto earlier = std::ranges::find_if(first, isOfSameProfile); earlier != first.end()) {
      earlier->after = change.after;
    } else {
      first.push_back(change);
    }
  }
  return first;
}

Value contentOf(const api::Profile* profile) {
  if (profile == nullptr || profile->meta.deletedAt) return {};
  const Value meta = profile->object["metadata"];
  return contentFrom(profile->object, meta["labels"].textMap(), meta["annotations"].textMap());
}

Value portableContentOf(const Value& content) {
  StringMap annotations = content["metadata"]["annotations"].textMap();
  std::erase_if(annotations, [](const auto& entry) {
    return entry.first == kLastApplied || entry.first.starts_with("nodefit.dev/");
  });
  return contentFrom(content, content["metadata"]["labels"].textMap(), annotations);
}

bool haveSameSpec(const Value& one, const Value& other) {
  if (!one || !other) return !one && !other;
  if (one["spec"].json() == other["spec"].json()) return true;
  const api::Profile first = api::decodeProfile(one);
  const api::Profile second = api::decodeProfile(other);
  return first.spec == second.spec && first.problems.size() == second.problems.size();
}

Change changeTo(const api::Profile* stored, const Value& wanted) {
  const Value before = contentOf(stored);
  const Value applied = portableContentOf(wanted);
  const Value appliedBefore = Value::parse(before["metadata"]["annotations"][kLastApplied].text()).value_or(Value());
  const Value present = portableContentOf(before);
  StringMap annotations = carriedOver("annotations", present, appliedBefore, applied);
  annotations[kLastApplied] = serialize(applied.json()) + "\n";
  const Value after = contentFrom(applied, carriedOver("labels", present, appliedBefore, applied), annotations);
  return {Change::Kind::Profile, wanted["metadata"]["name"].text(), before, after};
}

Change deletionOf(const std::string& name, const api::Profile* stored) {
  return {Change::Kind::Profile, name, contentOf(stored), {}};
}

Change rebased(const Change& change, const api::Profile* present) {
  const Value before = contentOf(present);
  if (!change.after) return {change.kind, change.name, before, {}};
  const auto carry = [&](std::string_view part) { return carriedOver(part, before, change.before, change.after); };
  return {change.kind, change.name, before, contentFrom(change.after, carry("labels"), carry("annotations"))};
}

std::string makerOf(const api::Profile& profile) { return profile.object["metadata"]["labels"][kMadeBy].text(); }

std::vector<std::string> writersOf(const api::Profile& profile) {
  std::vector<Value> entries = profile.object["metadata"]["managedFields"].items();
  std::erase_if(entries, [](const Value& entry) { return !entry["fieldsV1"]["f:spec"]; });
  // Times are in whole seconds, and a tie is not ours.
  std::ranges::sort(entries, {}, [](const Value& entry) {
    return std::pair(entry["time"].text(), entry["manager"].text() != kOwnManager);
  });
  std::vector<std::string> writers;
  writers.reserve(entries.size());
  for (const Value& entry : entries) writers.push_back(entry["manager"].text());
  return writers;
}

bool wasLastWrittenByUs(const api::Profile& profile) {
  const std::vector<std::string> writers = writersOf(profile);
  return !writers.empty() && writers.back() == kOwnManager;
}

}  // namespace nodefit::plan
