#include <algorithm>

#include "nodefit/api/fields.h"

namespace nodefit::api {
namespace {

using enum FieldConflict::Kind;

std::vector<FieldConflict> makeRules() {
  constexpr const char* kNeedsSync =
      "evictionMemory and swapBehavior need kubelet sync; remove them, or use WhenSupported";
  // clang-format off
  std::vector<FieldConflict> all{
    {"limits.swap", {"limits.memory", "total.memory"}, "swap comes on top of memory; set limits.memory too"},
    {"reserved.cpu", {"limits.cpu", "total.cpu", "capacity.cpu", path::kPinning},
     "nothing sizes cpu; set limits.cpu, or remove this"},
    {"reserved.memory", {"limits.memory", "total.memory", "capacity.memory"},
     "nothing sizes memory; set limits.memory, or remove this"},
    {"reserved.ephemeral-storage", {"limits.disk", "capacity.ephemeral-storage"},
     "nothing sizes ephemeral-storage; set capacity.ephemeral-storage, or remove this"},
    {"allocatable.cpu", {"capacity.cpu"}, "needs a capacity.cpu that is at least as large; set that, or use reserved"},
    {"allocatable.memory", {"capacity.memory"},
     "needs a capacity.memory that is at least as large; set that, or use reserved"},
    {path::kEvictionMemory, {"limits.memory", "total.memory"},
     "there is no size to measure it from; set limits.memory too"},
    {"kubelet.evictionDisk", {"limits.disk"}, "there is no size to measure it from; set limits.disk too"},
    {path::kEvictionMemory,  {path::kSync}, kNeedsSync, Contradicts},
    {"kubelet.swapBehavior", {path::kSync}, kNeedsSync, Contradicts},
    {"podView", {path::kSync}, "Node needs kubelet sync; use Host, or remove kubelet.sync: Never", Contradicts},
  };
  // clang-format on
  forEachLimitOfAgent([&all](const auto& limit) {
    all.push_back({path::limit(limit.name),
                   {path::kSync},
                   "limits that are enforced inside the node need kubelet sync; remove them, or use AllowNodeRestart",
                   Contradicts,
                   /*isIncidental=*/false});
  });
  return all;
}

}  // namespace

std::vector<FieldConflict> conflictsIn(const Fields& fields) {
  const auto isNamed = [&fields](const std::string& field) { return fields.contains(field); };
  std::vector<FieldConflict> conflicts;
  static const std::vector<FieldConflict> kRules = makeRules();
  for (const FieldConflict& rule : kRules) {
    const auto given = fields.find(rule.field);
    // Auto asks for nothing that a node cannot have.
    if (given == fields.end() || isDefault(rule.field, given->second) || hasChoice(fields, rule.field, kAuto)) continue;
    const bool isBroken =
        rule.kind == Contradicts ? hasChoice(fields, path::kSync, "Never") : std::ranges::none_of(rule.others, isNamed);
    if (isBroken) {
      conflicts.push_back(rule);
    } else if (path::covers("allocatable", rule.field)) {
      const bool exceedsCapacity = std::get<Quantity>(given->second) > std::get<Quantity>(fields.at(rule.others[0]));
      if (exceedsCapacity) conflicts.push_back({rule.field, rule.others, rule.message, Contradicts});
    }
  }
  return conflicts;
}

std::vector<FieldConflict> checkReservations(const Size& size) {
  std::vector<FieldConflict> conflicts;
  // An override must not hide that the real limit is used up.
  for (const Size& sized : {Size{.limits = size.limits, .capacity = size.capacity}, Size{.limits = size.limits}}) {
    for (const auto& [name, total] : sized.advertisedCapacity()) {
      const Quantity kept = amountOf(size.reserved, name) + size.thresholdOf(name).quantity();
      if (kept == Quantity() || kept < total) continue;
      const char* threshold = name == kMemory ? path::kEvictionMemory : "kubelet.evictionDisk";
      const std::string limit = name == kStorage ? "limits.disk" : path::limit(name);
      conflicts.push_back({size.reserved.contains(name) ? path::of("reserved", name) : threshold,
                           {sized.capacity.contains(name) ? path::of("capacity", name) : limit},
                           fmt::format("keeping {} of {} leaves no {} for pods; keep less, or raise the size",
                                       roughly(name, kept), roughly(name, total), name),
                           Contradicts,
                           /*isIncidental=*/false});
    }
    if (!conflicts.empty()) break;
  }
  return conflicts;
}

}  // namespace nodefit::api
