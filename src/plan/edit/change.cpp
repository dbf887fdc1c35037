#include "nodefit/plan/edit/change.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <ranges>

namespace nodefit::plan {
namespace {

/// Lets a later `apply`, ours or kubectl's, remove what its file no longer holds.
constexpr const char* kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";

bool isPool(const Value& object) { return object["kind"].text() == api::kPoolKind; }

Json withoutMetadata(const Value& object) {
  if (isPool(object)) {
    const api::Pool pool = api::decodePool(object);
    return api::encodePool(pool.meta.name, pool.spec).json();
  }
  return {{"apiVersion", api::kApiVersion},
          {"kind", api::kProfileKind},
          {"metadata", {{"name", object["metadata"]["name"].text()}}},
          {"spec", object["spec"].json()}};
}

Value contentFrom(const Value& object, const StringMap& labels, StringMap annotations) {
  std::erase_if(annotations, [](const auto& entry) { return api::isAutoscalerAnnotation(entry.first); });
  Json content = withoutMetadata(object);
  if (!labels.empty()) content["metadata"]["labels"] = labels;
  if (!annotations.empty()) content["metadata"]["annotations"] = annotations;
  return Value(std::move(content));
}

Value contentOfStored(const auto* stored) {
  if (stored == nullptr || stored->meta.deletedAt) return {};
  const Value meta = stored->object["metadata"];
  return contentFrom(stored->object, meta["labels"].textMap(), meta["annotations"].textMap());
}

/// The labels or annotations of `present`, changed as they were from `before` to `after`.
StringMap carriedOver(std::string_view part, const Value& present, const Value& before, const Value& after) {
  StringMap entries = after["metadata"][part].textMap();
  for (const auto& [key, text] : present["metadata"][part].textMap()) {
    if (!before["metadata"][part][key]) entries.emplace(key, text);
  }
  return entries;
}

Value appliedOver(const Value& before, const Value& wanted) {
  const Value applied = portableContentOf(wanted);
  const Value appliedBefore = Value::parse(before["metadata"]["annotations"][kLastApplied].text()).value_or(Value());
  const Value present = portableContentOf(before);
  StringMap annotations = carriedOver("annotations", present, appliedBefore, applied);
  annotations[kLastApplied] = serialize(applied.json()) + "\n";
  return contentFrom(applied, carriedOver("labels", present, appliedBefore, applied), annotations);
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
    const auto isOfSameObject = [&change](const Change& one) {
      return one.kind != Change::Kind::NodeLabels && change.kind == one.kind && one.name == change.name;
    };
    if (const auto earlier = std::ranges::find_if(first, isOfSameObject); earlier != first.end()) {
      earlier->after = change.after;
    } else {
      first.push_back(change);
    }
  }
  return first;
}

Value contentOf(const api::Profile* profile) { return contentOfStored(profile); }
Value contentOf(const api::Pool* pool) { return contentOfStored(pool); }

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
  if (isPool(one)) return false;
  const api::Profile first = api::decodeProfile(one);
  const api::Profile second = api::decodeProfile(other);
  return first.spec == second.spec && first.problems.size() == second.problems.size();
}

Change changeTo(const api::Profile* stored, const Value& wanted) {
  const Value before = contentOf(stored);
  return {Change::Kind::Profile, wanted["metadata"]["name"].text(), before, appliedOver(before, wanted)};
}

Change changeTo(const api::Pool* stored, const Value& wanted) {
  const Value before = contentOf(stored);
  return {Change::Kind::Pool, api::decodeNamespacedMeta(wanted).name, before, appliedOver(before, wanted)};
}

Change deletionOf(const std::string& name, const api::Profile* stored) {
  return {Change::Kind::Profile, name, contentOf(stored), {}};
}

Change deletionOfPool(const std::string& name, const api::Pool* stored) {
  return {Change::Kind::Pool, name, contentOf(stored), {}};
}

Change rebased(const Change& change, const Value& present) {
  if (!change.after) return {change.kind, change.name, present, {}};
  const auto carry = [&](std::string_view part) { return carriedOver(part, present, change.before, change.after); };
  return {change.kind, change.name, present, contentFrom(change.after, carry("labels"), carry("annotations"))};
}

std::string makerOf(const Value& object) { return object["metadata"]["labels"][kMadeBy].text(); }

std::vector<std::string> writersOf(const Value& object) {
  std::vector<Value> entries = object["metadata"]["managedFields"].items();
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

bool wasLastWrittenByUs(const Value& object) {
  const std::vector<std::string> writers = writersOf(object);
  return !writers.empty() && writers.back() == kOwnManager;
}

}  // namespace nodefit::plan
