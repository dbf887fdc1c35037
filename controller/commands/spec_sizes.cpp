#include "commands/spec_sizes.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace nodefit::commands {

Json sizeIn(const Value& spec) {
  Json size = Json::object();
  for (const SizeFlag& flag : sizeFlags()) {
    for (const auto& [field, value] : spec[flag.section].members()) {
      const bool isDefault = value.text() == "WhenSupported" || value.text() == "Refuse";
      if (value && !isDefault) size[flag.section][field] = value.json();
    }
  }
  for (const char* whole : {"labels", "taints", "allocatable"}) {
    if (spec[whole]) size[whole] = spec[whole].json();
  }
  if (spec["podView"].text() == "Node") size["podView"] = "Node";
  if (spec["cpuPinning"] && !size.contains("cpuPinning")) size["cpuPinning"] = {{"whenExhausted", "Refuse"}};
  return size;
}

Json sizeOfOrphan(api::Assignment assignment) {
  api::Limits& limits = assignment.size.limits;
  const std::optional<api::CpuSet> cpus = std::exchange(limits.cpus, std::nullopt);
  Json size = sizeIn(Value(api::encodeAssignment(assignment))["size"]);
  if (limits.pids) size["limits"]["pids"] = limits.pids->value;
  // A node keeps the slice that it has, out of any pool that holds it.
  const bool isSlice = !assignment.engineId.empty();
  if (cpus) size["cpuPinning"] = isSlice ? Json{{"cpusPerNode", cpus->size()}} : Json{{"cpus", cpus->text()}};
  return size;
}

Value shareOf(const api::Limits& limits, std::string_view resource) {
  if (resource == api::kCpu) return Value(Json(limits.cpu.value_or(api::MilliCpu{}).text()));
  return Value(Json(limits.memory.value_or(api::Bytes{}).text()));
}

std::vector<std::string> totalledIn(const Value& spec) {
  std::vector<std::string> resources{"cpu", "memory"};
  std::erase_if(resources, [&spec](const std::string& resource) { return !spec["total"][resource]; });
  return resources;
}

Json commonPartOf(const Json& one, const Json& other) {
  Json common = Json::object();
  for (const auto& [key, value] : one.items()) {
    if (!other.contains(key)) continue;
    // A pool without its slices would put a later node on the CPUs of all the others.
    const bool hasParts = value.is_object() && key != "cpuPinning";
    const Json part = hasParts ? commonPartOf(value, other[key]) : Json();
    if (value == other[key]) common[key] = value;
    if (!part.empty()) common[key] = part;
  }
  return common;
}

void editSize(Json& size, SizeEdits edits, bool withEviction) {
  // Nothing but its own flag changes a total. A limit beside it goes to each node, under that ceiling.
  const auto removesTotal = [&edits](const std::string& field) {
    return std::ranges::any_of(edits,
                               [&](const SizeEdit& one) { return one.section == "total" && one.field == field; });
  };
  std::set<std::string> kept;
  for (const std::string& resource : totalledIn(Value(size))) {
    if (!removesTotal(resource)) kept.insert(resource);
  }
  std::erase_if(edits, [&kept](const SizeEdit& one) { return one.section == "limits" && kept.contains(one.field); });
  const auto givesMemory = [](const SizeEdit& one) {
    return (one.section == "limits" || one.section == "total") && one.field == api::kMemory && one.value;
  };
  const bool namesEviction = std::ranges::count(edits, "evictionMemory", &SizeEdit::field) > 0;
  const bool lacksEviction = !namesEviction && !Value(size)["kubelet"]["evictionMemory"];
  if (withEviction && lacksEviction && std::ranges::any_of(edits, givesMemory)) {
    size["kubelet"]["evictionMemory"] = "100Mi";
  }
  applyEdits(size, edits);
}

}  // namespace nodefit::commands
