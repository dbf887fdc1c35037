#include "nodefit/api/fields.h"

#include <nlohmann/json.hpp>

#include <array>

#include "nodefit/document/text.h"

namespace nodefit::api {
namespace {

constexpr auto kDefaults = std::to_array<std::pair<std::string_view, std::string_view>>({
    {path::kSync, "WhenSupported"},
    {"podView", "Host"},
    {path::kShrinkPolicy, "Safe"},
    {path::kDeletionPolicy, "Restore"},
    {path::kScope, "Won"},
});

/// As a spec has it.
std::string scalarOf(const FieldValue& value) {
  if (const auto* amount = std::get_if<Quantity>(&value)) return amount->text();
  if (const auto* percent = std::get_if<Percent>(&value)) return fmt::format("{}%", percent->value);
  const auto* text = std::get_if<std::string>(&value);
  return text == nullptr ? "" : *text;
}

template <class T>
std::optional<Budget<T>> budgetOf(const Fields& fields, std::string_view field) {
  const auto found = fields.find(field);
  if (found == fields.end()) return std::nullopt;
  if (const auto* percent = std::get_if<Percent>(&found->second)) return Budget<T>{.percent = percent->value};
  return Budget<T>{T::of(std::get<Quantity>(found->second))};
}

void addAmount(Size& size, std::string_view section, std::string_view key, const Quantity& amount) {
  if (section == "reserved") size.reserved.emplace(key, amount);
  if (section == "capacity") size.capacity.emplace(key, amount);
  if (section == "allocatable") size.allocatable.emplace(key, amount);
  if (section == "kubelet" && key == "evictionMemory") size.kubelet.evictionMemory = Bytes::of(amount);
  if (section != "limits") return;
  forEachLimit([&]<class T>(const Limit<T>& limit) {
    if (limit.name == key) limit.in(size.limits) = T::of(amount);
  });
}

void addText(Size& size, std::string_view section, std::string_view key, const std::string& text) {
  if (section == "labels") size.labels.emplace(key, text);
  if (section == "kubelet" && key == "swapBehavior") size.kubelet.swapBehavior = text;
  if (section != "taints") return;
  const auto [name, effect] = cut(key, ':');
  size.taints.push_back({std::string(name), text, std::string(effect)});
}

void addKubeletFields(const KubeletOptions& kubelet, Fields& fields) {
  if (!kubelet.sync) fields[path::kSync] = "Never";
  if (kubelet.mayRestartNode) fields[path::kSync] = "AllowNodeRestart";
  if (kubelet.autoEviction) fields[path::kEvictionMemory] = kAuto;
  if (kubelet.evictionMemory) fields[path::kEvictionMemory] = kubelet.evictionMemory->quantity();
  if (!kubelet.swapBehavior.empty()) fields["kubelet.swapBehavior"] = kubelet.swapBehavior;
  if (const std::string& disk = kubelet.evictionDisk; disk.ends_with('%')) {
    fields["kubelet.evictionDisk"] = Percent{toInteger(cut(disk, '%').first).value_or(0)};
  } else if (!disk.empty()) {
    fields["kubelet.evictionDisk"] = Quantity::parse(disk).value_or(Quantity());
  }
}

void addTotalFields(const Total& total, Fields& fields) {
  const auto add = [&fields](std::string_view resource, const auto& budget) {
    if (!budget) return;
    const bool isPercent = budget->percent > 0;
    fields[path::total(resource)] = isPercent ? FieldValue(Percent{budget->percent}) : budget->amount.quantity();
  };
  add(kCpu, total.cpu);
  add(kMemory, total.memory);
  if (total.isCeiling) fields[path::kScope] = "Selected";
}

Json encodePinning(const CpuPinning& pinning) {
  Json json = Json::object();
  if (pinning.pool) json["cpus"] = pinning.pool->text();
  if (pinning.cpusPerNode) json["cpusPerNode"] = *pinning.cpusPerNode;
  if (pinning.share) json["whenExhausted"] = "Share";
  return json;
}

}  // namespace

bool path::covers(std::string_view outer, std::string_view field) {
  return outer == field || outer == cut(field, '.').first;
}

bool hasChoice(const Fields& fields, std::string_view field, std::string_view choice) {
  const auto found = fields.find(field);
  const auto* text = found == fields.end() ? nullptr : std::get_if<std::string>(&found->second);
  return text != nullptr && *text == choice;
}

bool isDefault(std::string_view field, const FieldValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr && std::ranges::count(kDefaults, std::pair(field, std::string_view(*text))) > 0;
}

std::string Settings::text() const {
  std::vector<std::string> parts;
  if (total.cpu) parts.push_back("total cpu " + total.cpu->text());
  if (total.memory) parts.push_back("total memory " + total.memory->text());
  if (parts.empty() || size.text() != Size{}.text()) parts.push_back(size.text());
  if (pinning) parts.emplace_back("pinned");
  return join(parts, ", ");
}

Total totalOf(const Fields& fields) {
  return {budgetOf<MilliCpu>(fields, "total.cpu"), budgetOf<Bytes>(fields, "total.memory"),
          hasChoice(fields, path::kScope, "Selected")};
}

Settings settingsOf(const Fields& fields) {
  Settings settings{.total = totalOf(fields)};
  Size& size = settings.size;
  for (const auto& [field, value] : fields) {
    const auto [section, key] = cut(field, '.');
    if (const auto* amount = std::get_if<Quantity>(&value)) addAmount(size, section, key, *amount);
    if (const auto* text = std::get_if<std::string>(&value)) addText(size, section, key, *text);
    if (const auto* pinning = std::get_if<CpuPinning>(&value)) settings.pinning = *pinning;
    if (field == "kubelet.evictionDisk") size.kubelet.evictionDisk = scalarOf(value);
  }
  if (size.limits.memory && !size.limits.swap) size.limits.swap = Bytes{};
  size.kubelet.sync = !hasChoice(fields, path::kSync, "Never");
  size.kubelet.mayRestartNode = hasChoice(fields, path::kSync, "AllowNodeRestart");
  size.kubelet.autoEviction = hasChoice(fields, path::kEvictionMemory, kAuto);
  size.podsSeeNode = hasChoice(fields, "podView", "Node");
  if (hasChoice(fields, path::kShrinkPolicy, "Force")) settings.shrinkPolicy = ShrinkPolicy::Force;
  if (hasChoice(fields, path::kDeletionPolicy, "Orphan")) settings.deletionPolicy = DeletionPolicy::Orphan;
  return settings;
}

Fields fieldsOf(const Settings& settings) {
  const Size& size = settings.size;
  Fields fields;
  forEachLimit([&](const auto& limit) {
    const auto& amount = limit.in(size.limits);
    if (amount && amount->value > 0) fields[path::limit(limit.name)] = amount->quantity();
  });
  const auto addAmounts = [&fields](std::string_view section, const ResourceList& amounts) {
    for (const auto& [resource, amount] : amounts) {
      fields[path::of(section, resource)] = isInBytes(resource) ? Bytes::of(amount).quantity() : amount;
    }
  };
  addAmounts("reserved", size.reserved);
  addAmounts("capacity", size.capacity);
  addAmounts("allocatable", size.allocatable);
  for (const auto& [key, value] : size.labels) fields[path::of("labels", key)] = value;
  for (const Taint& taint : size.taints) fields[path::of("taints", taint.identity())] = taint.value;
  addKubeletFields(size.kubelet, fields);
  addTotalFields(settings.total, fields);
  if (size.podsSeeNode) fields["podView"] = "Node";
  if (settings.pinning) fields[path::kPinning] = *settings.pinning;
  if (settings.shrinkPolicy == ShrinkPolicy::Force) fields[path::kShrinkPolicy] = "Force";
  if (settings.deletionPolicy == DeletionPolicy::Orphan) fields[path::kDeletionPolicy] = "Orphan";
  return fields;
}

Json encodeFields(const Fields& fields) {
  Json spec = Json::object();
  for (const auto& [field, value] : fields) {
    const auto [section, key] = cut(field, '.');
    if (section == "taints") continue;
    Json& slot = key.empty() ? spec[field] : spec[std::string(section)][std::string(key)];
    if (const auto* pinning = std::get_if<CpuPinning>(&value)) {
      slot = encodePinning(*pinning);
    } else if (field == "limits.pids") {
      slot = std::get<Quantity>(value).units();
    } else {
      slot = scalarOf(value);
    }
  }
  if (const Taints taints = settingsOf(fields).size.taints; !taints.empty()) spec["taints"] = encodeTaints(taints);
  return spec;
}

std::string valueText(std::string_view field, const FieldValue& value) {
  if (const auto* pinning = std::get_if<CpuPinning>(&value)) {
    const Value part = Value(encodePinning(*pinning))[cut(field, '.').second];
    return part ? part.scalar() : "Refuse";
  }
  const auto* amount = std::get_if<Quantity>(&value);
  if (amount == nullptr) return scalarOf(value);
  return field == "limits.pids" ? std::to_string(amount->units()) : roughly(cut(field, '.').second, *amount);
}

}  // namespace nodefit::api
