#include "commands/size_flags.h"

#include <nlohmann/json.hpp>

#include <array>

#include "nodefit/api/node.h"
#include "nodefit/api/selector.h"

namespace nodefit::commands {
namespace {

using enum SizeFlag::Kind;

constexpr auto kSizeFlags = std::to_array<SizeFlag>({
    {"--cpus", "limits", "cpu", Cpu, "CPU time for each node, such as 2, 1.5 or 500m"},
    {"--memory", "limits", "memory", Bytes, "Memory for each node, such as 4g or 512Mi"},
    {"--swap", "limits", "swap", Bytes, "Swap on top of memory"},
    {"--pids", "limits", "pids", Count, "Processes and threads"},
    {"--total-cpus", "total", "cpu", Cpu, "CPU time that the nodes share equally; or such as 50% of the host"},
    {"--total-memory", "total", "memory", Bytes, "Memory that the nodes share equally; or such as 50% of the host"},
    {"--cpuset-cpus", "cpuPinning", "cpus", Text, "Pin the nodes to these CPUs, such as 4-7"},
    {"--cpus-per-node", "cpuPinning", "cpusPerNode", Count, "Pin each node to this many CPUs of its own"},
    {"--when-exhausted", "cpuPinning", "whenExhausted", Choice, "Refuse|Share"},
    {"--reserved-cpus", "reserved", "cpu", Cpu, "CPU to keep from pods"},
    {"--reserved-memory", "reserved", "memory", Bytes, "Memory to keep from pods"},
    {"--reserved-storage", "reserved", "ephemeral-storage", Bytes, "Disk to keep from pods"},
    {"--capacity", "capacity", "", Resources, "What to advertise, such as pods=30,nvidia.com/gpu=2; may repeat"},
    {"--eviction-memory", "kubelet", "evictionMemory", Bytes, "Evict pods when less is free; default 100Mi"},
    {"--swap-behavior", "kubelet", "swapBehavior", Choice, "NoSwap|LimitedSwap"},
    {"--kubelet-sync", "kubelet", "sync", Choice, "WhenSupported|Never|AllowNodeRestart"},
    {"--pod-view", "podView", "", Choice, "Host|Node"},
});

Result<Json> readCpu(std::string_view typed) {
  const auto amount = api::Quantity::parse(typed);
  if (amount && typed.find_first_not_of("0123456789.m") == std::string_view::npos) {
    return api::MilliCpu::of(*amount).text();
  }
  return fail(ErrorKind::Invalid, "{} is not an amount of CPU; write cores or millicores, such as 2, 1.5 or 500m",
              quote(typed));
}

/// A lone capital is Kubernetes's decimal unit. Every other spelling is binary, as it is to Docker.
Result<Json> readBytes(std::string_view typed) {
  const std::string_view number = typed.substr(0, typed.find_first_not_of("0123456789."));
  const std::string_view unit = trim(typed.substr(number.size()));
  const std::string lower = lowerCase(unit);
  std::string suffix = "?";
  if (lower.empty() || lower == "b") suffix.clear();
  for (const std::string_view prefix : {"K", "M", "G", "T", "P"}) {
    const std::string_view rest = std::string_view(lower).substr(std::min<std::size_t>(1, lower.size()));
    const bool isSpelling =
        lower.starts_with(lowerCase(prefix)) && (rest.empty() || rest == "b" || rest == "i" || rest == "ib");
    if (isSpelling) suffix = std::string(prefix) + (unit == prefix && prefix != "K" ? "" : "i");
  }
  if (const auto amount = api::Quantity::parse(std::string(number) + suffix)) return api::Bytes::of(*amount).text();
  return fail(ErrorKind::Invalid, "{} is not a size; write one such as 4g, 512m or 2Gi", quote(typed));
}

Result<Json> readChoice(std::string_view typed, std::string_view choices) {
  std::string plain = lowerCase(typed);
  std::erase(plain, '-');
  for (const std::string_view choice : split(choices, '|')) {
    if (lowerCase(choice) == plain) return choice;
  }
  return fail(ErrorKind::Invalid, "{} is not one of {}", quote(typed), choices);
}

Result<Json> readValue(const SizeFlag& flag, std::string_view typed) {
  if (typed == "none") return Json();
  if (typed.ends_with('%') && std::string_view(flag.section) == "total") return typed;
  switch (flag.kind) {
    case Cpu: return readCpu(typed);
    case Bytes: return readBytes(typed);
    case Choice: return readChoice(typed, flag.help);
    case Count:
      if (const auto count = toInteger(typed)) return *count;
      return fail(ErrorKind::Invalid, "{} is not a whole number", quote(typed));
    default: return typed;
  }
}

SizeFlag::Kind kindOf(std::string_view resource) {
  if (resource == api::kCpu) return Cpu;
  return resource == api::kMemory || resource == api::kStorage ? Bytes : Count;
}

void matchResource(SizeEdits& edits, const std::string& resource, const api::Quantity& capacity, api::Quantity kept,
                   const api::Host& host) {
  const auto add = [&edits](const char* section, const std::string& field, const std::string& text) {
    edits.push_back({section, field, Value(Json(text))});
  };
  const auto textOf = [&resource](const api::Quantity& amount) {
    return kindOf(resource) == Bytes ? api::Bytes::of(amount).text() : amount.text();
  };
  const bool hostHasIt = (resource == api::kCpu && capacity <= api::wholeCpus(host.cpuCount).quantity()) ||
                         (resource == api::kMemory && capacity <= host.memory.quantity());
  const bool canReserve = kindOf(resource) != Count;
  add(hostHasIt ? "limits" : "capacity", resource, textOf(canReserve ? capacity : capacity - kept));
  if (canReserve && kept > api::Quantity()) add("reserved", resource, textOf(kept));
}

Result<Json> readRequirement(std::string_view term) {
  std::string_view key = term;
  std::string op = "Exists";
  std::vector<std::string> values;
  if (term.ends_with(')') && term.contains('(')) {
    const auto [head, list] = cut(term.substr(0, term.size() - 1), '(');
    const auto [name, word] = cut(trim(head), ' ');
    key = name;
    op = trim(word) == "in" ? "In" : "NotIn";
    if (trim(word) != "in" && trim(word) != "notin") key = "";
    for (const std::string_view value : split(list, ',')) values.emplace_back(trim(value));
  } else if (term.contains('=')) {
    const auto [name, value] = cut(term, '=');
    op = name.ends_with('!') ? "NotIn" : "In";
    key = name.substr(0, name.size() - (name.ends_with('!') ? 1 : 0));
    values.emplace_back(trim(value.substr(value.starts_with('=') ? 1 : 0)));
  } else if (term.starts_with('!')) {
    key = term.substr(1);
    op = "DoesNotExist";
  }
  if (!api::isQualifiedName(trim(key)) || !std::ranges::all_of(values, api::isLabelValue)) {
    return fail(ErrorKind::Invalid, "{} is not a label selector; write such as tier=a, 'zone in (b,c)' or '!gpu'",
                quote(term));
  }
  Json requirement{{"key", trim(key)}, {"operator", op}};
  if (!values.empty()) requirement["values"] = values;
  return requirement;
}

void eraseField(Json& spec, const std::string& section, const std::string& field) {
  if (spec[section].is_object()) spec[section].erase(field);
}

/// Drops the fields that make no sense without one that has gone, unless they were asked for just now.
void dropLeftovers(Json& spec, const SizeEdits& edits) {
  const Value now(spec);
  const auto isEdited = [&edits](std::string_view section, std::string_view field) {
    return std::ranges::any_of(edits,
                               [&](const SizeEdit& edit) { return edit.section == section && edit.field == field; });
  };
  const auto dropLeftover = [&](bool isLeftover, const std::string& section, const std::string& field) {
    if (isLeftover && !isEdited(section, field)) eraseField(spec, section, field);
  };
  const auto isLimited = [&now](std::string_view resource) {
    return now["limits"][resource] || now["total"][resource];
  };
  const bool isPinned = now["cpuPinning"]["cpus"] || now["cpuPinning"]["cpusPerNode"];
  const bool isUnsynced = now["kubelet"]["sync"].text() == "Never";
  dropLeftover(!isPinned, "cpuPinning", "whenExhausted");
  dropLeftover(!isLimited(api::kMemory), "limits", "swap");
  dropLeftover(!isLimited(api::kMemory) || isUnsynced, "kubelet", "evictionMemory");
  dropLeftover(isUnsynced, "kubelet", "swapBehavior");
  if (now["podView"].text() == "Host" || (isUnsynced && !isEdited("podView", ""))) spec.erase("podView");
  for (const auto& [resource, amount] : now["reserved"].members()) {
    dropLeftover(!isLimited(resource) && !now["capacity"][resource] && !(resource == api::kCpu && isPinned), "reserved",
                 resource);
  }
}

}  // namespace

std::span<const SizeFlag> sizeFlags() { return kSizeFlags; }

Result<SizeEdits> readSizeFlag(const SizeFlag& flag, std::string_view typed) {
  if (flag.kind != Resources) return SizeEdits{{flag.section, flag.field, Value(TRY(readValue(flag, typed)))}};
  SizeEdits edits;
  for (const std::string_view item : split(typed, ',')) {
    const auto [resource, amount] = cut(item, '=');
    if (amount.empty()) {
      return fail(ErrorKind::Invalid, "{} has no amount; write such as nvidia.com/gpu=2", quote(item));
    }
    edits.push_back(
        {flag.section, std::string(resource), Value(TRY(readValue({"", "", "", kindOf(resource), ""}, amount)))});
  }
  return edits;
}

Result<SizeEdits> editsToMatch(const Value& node, const api::Host& host) {
  const api::ResourceList capacity = api::decodeResources(node["status"]["capacity"]);
  const api::ResourceList allocatable = api::decodeResources(node["status"]["allocatable"]);
  if (node["kind"].text() != "Node" || !capacity.contains(api::kCpu) || !capacity.contains(api::kMemory)) {
    return fail(ErrorKind::Invalid, "it is not one Node with its status; take it from `kubectl get node NAME -o yaml`");
  }
  // An empty field stands for the whole section.
  SizeEdits edits{{"capacity"}, {"reserved"}, {"kubelet", "evictionMemory"}};
  for (const char* section : {"limits", "total"}) edits.insert(edits.end(), {{section, "cpu"}, {section, "memory"}});
  for (const auto& [resource, amount] : capacity) {
    const bool isExtended = api::isExtendedResource(resource) && !resource.contains("kubernetes.io/");
    const bool canBeGiven = kindOf(resource) != Count || resource == api::kPods || isExtended;
    if (!canBeGiven || amount == api::Quantity()) continue;
    matchResource(edits, resource, amount,
                  amount - (allocatable.contains(resource) ? allocatable.at(resource) : amount), host);
  }
  return edits;
}

void applyEdits(Json& spec, const SizeEdits& edits) {
  for (const auto& [section, field, value] : edits) {
    if (field.empty()) spec.erase(section);
    if (section == "limits" || section == "total") eraseField(spec, section == "total" ? "limits" : "total", field);
    eraseField(spec, section, field);
    if (value) (field.empty() ? spec[section] : spec[section][field]) = value.json();
  }
  dropLeftovers(spec, edits);
  for (const SizeFlag& flag : kSizeFlags) {
    if (spec[flag.section].empty()) spec.erase(flag.section);
  }
}

std::string editsText(const SizeEdits& edits) {
  std::vector<std::string> parts;
  for (const auto& [section, field, value] : edits) {
    parts.push_back(
        fmt::format("{}{}{} {}", section, field.empty() ? "" : ".", field, value ? value.scalar() : "none"));
  }
  return join(parts, ", ");
}

Result<Value> parseSelector(std::string_view text) {
  Json requirements = Json::array();
  std::size_t start = 0;
  bool inList = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (text[i] == '(' || text[i] == ')')) inList = text[i] == '(';
    if (i < text.size() && (text[i] != ',' || inList)) continue;
    requirements.push_back(TRY(readRequirement(trim(text.substr(start, i - start)))));
    start = i + 1;
  }
  return Value(Json{{"matchExpressions", requirements}});
}

}  // namespace nodefit::commands
