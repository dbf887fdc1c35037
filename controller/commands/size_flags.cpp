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
    {"--disk", "limits", "disk", Bytes, "A disk of its own for images, emptyDirs and logs; needs --allow-restart"},
    {"--bandwidth", "limits", "bandwidth", Rate, "Bits a second in each direction, such as 50M"},
    {"--total-cpus", "total", "cpu", Cpu, "CPU time that the nodes share equally; or such as 50% of the host"},
    {"--total-memory", "total", "memory", Bytes, "Memory that the nodes share equally; or such as 50% of the host"},
    {"--cpuset-cpus", "cpuPinning", "cpus", Text, "Pin the nodes to these CPUs, such as 4-7"},
    {"--cpus-per-node", "cpuPinning", "cpusPerNode", Count, "Pin each node to this many CPUs of its own"},
    {"--when-exhausted", "cpuPinning", "whenExhausted", Choice, "Refuse|Share"},
    {"--reserved-cpus", "reserved", "cpu", Cpu, "CPU to keep from pods"},
    {"--reserved-memory", "reserved", "memory", Bytes, "Memory to keep from pods"},
    {"--reserved-storage", "reserved", "ephemeral-storage", Bytes, "Disk to keep from pods"},
    {"--capacity", "capacity", "", Resources, "What to advertise, such as pods=30,nvidia.com/gpu=2; may repeat"},
    {"--label", "labels", "", Labels, "Such as zone=a, or zone- to remove it; may repeat"},
    {"--taint", "taints", "", Taints, "Such as dedicated=db:NoSchedule, with a - after it to remove it; may repeat"},
    {"--eviction-memory", "kubelet", "evictionMemory", Bytes, "Evict pods when less is free; default 100Mi"},
    {"--eviction-disk", "kubelet", "evictionDisk", Bytes, "Evict pods when less of --disk is free; default 10%"},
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
  const auto amount = api::Quantity::parse(std::string(number) + suffix);
  if (amount && unit.empty() && *amount > api::Quantity() && *amount < api::mebibytes(1).quantity()) {
    return fail(ErrorKind::Invalid, "{} is bytes; did you mean {}{}?", number, number,
                lowerCase(api::likelyUnitOf(*amount)).front());
  }
  if (amount) return api::Bytes::of(*amount).text();
  return fail(ErrorKind::Invalid, "{} is not a size; write one such as 4g, 512m or 2Gi", quote(typed));
}

/// As links are sold: 50M, 50m, 50Mbit and 50Mbps are the same.
Result<Json> readRate(std::string_view typed) {
  const std::string number(typed.substr(0, typed.find_first_not_of("0123456789.")));
  const std::string_view unit = trim(typed.substr(number.size()));
  if (unit.empty() && toInteger(number) < 1'000'000 && toInteger(number) > 0) {
    return fail(ErrorKind::Invalid, "{} is bits a second; did you mean {}M?", number, number);
  }
  for (const std::string prefix : {"", "k", "M", "G"}) {
    for (const char* suffix : {"", "bit", "bit/s", "bps"}) {
      const auto amount = api::Quantity::parse(number + prefix);
      // A capital B is bytes.
      if (amount && !unit.contains('B') && lowerCase(unit) == lowerCase(prefix) + suffix) {
        return api::BitRate::of(*amount).text();
      }
    }
  }
  return fail(ErrorKind::Invalid, "{} is not a rate; write bits a second, such as 50M or 1G", quote(typed));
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
  const bool takesShare = std::string_view(flag.section) == "total" || std::string_view(flag.field) == "evictionDisk";
  if (typed.ends_with('%') && takesShare) return typed;
  switch (flag.kind) {
    case Cpu: return readCpu(typed);
    case Bytes: return readBytes(typed);
    case Rate: return readRate(typed);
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

/// "zone=a", or "zone-" to remove it.
Result<SizeEdit> readLabel(std::string_view typed) {
  const bool removes = typed.ends_with('-') && !typed.contains('=');
  const auto [key, value] = cut(typed.substr(0, typed.size() - (removes ? 1 : 0)), '=');
  if (!api::isQualifiedName(key) || !api::isLabelValue(value) || !(removes || typed.contains('='))) {
    return fail(ErrorKind::Invalid, "{} is not a label; write such as zone=a, or zone- to remove it", quote(typed));
  }
  return SizeEdit{"labels", std::string(key), removes ? Value() : Value(Json(value))};
}

/// "dedicated=db:NoSchedule", or "dedicated:NoSchedule-" to remove it.
Result<SizeEdit> readTaint(std::string_view typed) {
  const bool removes = typed.ends_with('-');
  const auto [label, effect] = cut(typed.substr(0, typed.size() - (removes ? 1 : 0)), ':');
  const auto [key, value] = cut(label, '=');
  const Result<Json> known = readChoice(effect, "NoSchedule|PreferNoSchedule|NoExecute");
  if (!api::isQualifiedName(key) || !api::isLabelValue(value) || !known) {
    return fail(ErrorKind::Invalid,
                "{} is not a taint; write such as dedicated=db:NoSchedule, with a - after it to remove it",
                quote(typed));
  }
  return SizeEdit{"taints", fmt::format("{}:{}", key, known->get<std::string>()),
                  removes ? Value() : Value(Json(value))};
}

Result<SizeEdit> readResource(std::string_view typed) {
  const auto [resource, amount] = cut(typed, '=');
  if (amount.empty()) return fail(ErrorKind::Invalid, "{} has no amount; write such as nvidia.com/gpu=2", quote(typed));
  return SizeEdit{"capacity", std::string(resource), Value(TRY(readValue({"", "", "", kindOf(resource), ""}, amount)))};
}

void editTaints(Json& spec, const SizeEdit& edit) {
  api::Taints taints = api::decodeTaints(Value(spec)["taints"]);
  std::erase_if(taints,
                [&edit](const api::Taint& taint) { return edit.field.empty() || taint.identity() == edit.field; });
  const auto [key, effect] = cut(edit.field, ':');
  if (edit.value) taints.push_back({std::string(key), edit.value.text(), std::string(effect)});
  spec["taints"] = api::encodeTaints(taints);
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
  if (spec.contains(section) && spec[section].is_object()) spec[section].erase(field);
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
    return now["limits"][resource == api::kStorage ? "disk" : resource] || now["total"][resource];
  };
  const bool isPinned = now["cpuPinning"]["cpus"] || now["cpuPinning"]["cpusPerNode"];
  const bool isUnsynced = now["kubelet"]["sync"].text() == "Never";
  if (!now["total"]["cpu"] && !now["total"]["memory"]) spec.erase("total");
  if (!now["capacity"]["cpu"] && !now["capacity"]["memory"]) spec.erase("allocatable");
  dropLeftover(!isPinned, "cpuPinning", "whenExhausted");
  dropLeftover(!isLimited(api::kMemory), "limits", "swap");
  dropLeftover(!isLimited(api::kMemory) || isUnsynced, "kubelet", "evictionMemory");
  dropLeftover(!isLimited(api::kStorage), "kubelet", "evictionDisk");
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
  const bool isList = flag.kind == Resources || flag.kind == Labels || flag.kind == Taints;
  if (!isList) return SizeEdits{{flag.section, flag.field, Value(TRY(readValue(flag, typed)))}};
  if (typed == "none") return SizeEdits{{flag.section}};
  const auto read = flag.kind == Labels ? readLabel : readTaint;
  SizeEdits edits;
  for (const std::string_view item : split(typed, ',')) {
    edits.push_back(TRY(flag.kind == Resources ? readResource(item) : read(item)));
  }
  return edits;
}

Result<> readTotalFlag(std::string_view name, std::string_view typed, api::Total& total) {
  const SizeFlag& flag = *std::ranges::find(kSizeFlags, name, &SizeFlag::name);
  const Json spec{{"nodeSelector", Json::object()}, {"total", {{flag.field, TRY(readValue(flag, typed))}}}};
  const api::Profile read = api::decodeProfile(Value(Json{{"spec", spec}}));
  for (const api::Problem& problem : read.problems) {
    if (problem.field.starts_with("spec.")) return fail(ErrorKind::Invalid, "{}", problem.message);
  }
  if (flag.kind == Cpu) total.cpu = read.spec.total.cpu;
  if (flag.kind == Bytes) total.memory = read.spec.total.memory;
  return {};
}

std::string inTermsOfFlags(std::string message) {
  std::vector<std::pair<std::string, std::string>> words{
      {"set shrinkPolicy: Force", "add --force"},
      {"set kubelet.sync: AllowNodeRestart (--allow-restart)", "add --allow-restart"},
      {"kubelet.sync: Never", "--kubelet-sync never"},
      {"podView: Node", "--pod-view node"},
      {"use Host", "use --pod-view host"},
      {"remove the field", "give it as none"},
      {"capacity.", "--capacity "}};
  for (const SizeFlag& flag : kSizeFlags) {
    if (*flag.field != '\0') words.emplace_back(fmt::format("{}.{}", flag.section, flag.field), flag.name);
  }
  std::ranges::sort(words, std::greater(), [](const auto& pair) { return pair.first.size(); });
  for (const auto& [field, flag] : words) {
    for (auto at = message.find(field); at != std::string::npos; at = message.find(field, at + flag.size())) {
      message.replace(at, field.size(), flag);
    }
  }
  return message;
}

void applyEdits(Json& spec, const SizeEdits& edits) {
  for (const auto& [section, field, value] : edits) {
    if (section == "taints") {
      editTaints(spec, {section, field, value});
      continue;
    }
    if (field.empty()) spec.erase(section);
    if (section == "capacity") eraseField(spec, "allocatable", field);
    if (section == "total" && value) eraseField(spec, "limits", field);
    if (section == "total" && value) spec["total"]["scope"] = "Selected";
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
    const auto amount = api::Quantity::parse(value.scalar());
    const bool isSize = amount && section != "labels" && section != "taints" && api::isInBytes(field);
    const std::string text = isSize ? api::roughly(field, *amount) : value.scalar();
    parts.push_back(fmt::format("{}{}{} {}", section, field.empty() ? "" : ".", field, value ? text : "none"));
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
