#include "input/size_flags.h"

#include <array>

#include "nodefit/api/node.h"
#include "nodefit/api/selector.h"

namespace nodefit::commands {
namespace {

using enum SizeFlag::Kind;
using plan::FieldEdit;

constexpr auto kSizeFlags = std::to_array<SizeFlag>({
    {"--cpus", "limits.cpu", Cpu, "CPU time for each node, such as 2, 1.5 or 500m"},
    {"--memory", "limits.memory", Bytes, "Memory for each node, such as 4g or 512Mi"},
    {"--swap", "limits.swap", Bytes, "Swap on top of memory"},
    {"--pids", "limits.pids", Count, "Processes and threads"},
    {"--disk", "limits.disk", Bytes, "A disk of its own for images and emptyDirs; needs --allow-restart"},
    {"--bandwidth", "limits.bandwidth", Rate, "Bits a second in each direction, such as 50M"},
    {"--total-cpus", "total.cpu", Cpu, "CPU time that the nodes share; or such as 50% of the host"},
    {"--total-memory", "total.memory", Bytes, "Memory that the nodes share; or such as 50% of the host"},
    {"--cpuset-cpus", "cpuPinning.cpus", Pinning, "Pin the nodes to these CPUs, such as 4-7"},
    {"--cpus-per-node", "cpuPinning.cpusPerNode", Pinning, "Pin each node to this many CPUs of its own"},
    {"--when-exhausted", "cpuPinning.whenExhausted", Pinning, "Refuse|Share"},
    {"--reserved-cpus", "reserved.cpu", Cpu, "CPU to keep from pods"},
    {"--reserved-memory", "reserved.memory", Bytes, "Memory to keep from pods"},
    {"--reserved-storage", "reserved.ephemeral-storage", Bytes, "Disk to keep from pods"},
    {"--capacity", "capacity", Resources, "What to advertise, such as pods=30,nvidia.com/gpu=2; may repeat"},
    {"--label", "labels", Labels, "Such as zone=a, or zone- to remove it; may repeat"},
    {"--taint", "taints", Taints, "Such as dedicated=db:NoSchedule, with a - after it to remove it; may repeat"},
    {"--eviction-memory", "kubelet.evictionMemory", Bytes,
     "Evict pods when less is free; default auto, which is 100Mi"},
    {"--eviction-disk", "kubelet.evictionDisk", Bytes, "Evict pods when less of --disk is free; default 10%"},
    {"--swap-behavior", "kubelet.swapBehavior", Choice, "NoSwap|LimitedSwap"},
    {"--kubelet-sync", "kubelet.sync", Choice, "WhenSupported|Never|AllowNodeRestart"},
    {"--pod-view", "podView", Choice, "Host|Node"},
});

Result<api::FieldValue> readCpu(std::string_view typed) {
  const auto amount = api::Quantity::parse(typed);
  if (amount && typed.find_first_not_of("0123456789.m") == std::string_view::npos) {
    return api::MilliCpu::of(*amount).quantity();
  }
  return fail(ErrorKind::Invalid, "{} is not an amount of CPU; write cores or millicores, such as 2, 1.5 or 500m",
              quote(typed));
}

/// A lone capital is Kubernetes's decimal unit. Every other spelling is binary, as it is to Docker.
Result<api::FieldValue> readBytes(std::string_view typed) {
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
  if (amount) return api::Bytes::of(*amount).quantity();
  return fail(ErrorKind::Invalid, "{} is not a size; write one such as 4g, 512m or 2Gi", quote(typed));
}

/// As links are sold: 50M, 50m, 50Mbit and 50Mbps are the same.
Result<api::FieldValue> readRate(std::string_view typed) {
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
        return api::BitRate::of(*amount).quantity();
      }
    }
  }
  return fail(ErrorKind::Invalid, "{} is not a rate; write bits a second, such as 50M or 1G", quote(typed));
}

Result<api::FieldValue> readChoice(std::string_view typed, std::string_view choices) {
  std::string plain = lowerCase(typed);
  std::erase(plain, '-');
  for (const std::string_view choice : split(choices, '|')) {
    if (lowerCase(choice) == plain) return std::string(choice);
  }
  return fail(ErrorKind::Invalid, "{} is not one of {}", quote(typed), choices);
}

Result<api::FieldValue> readCount(std::string_view typed) {
  if (const auto count = toInteger(typed)) return api::Quantity::ofUnits(*count);
  return fail(ErrorKind::Invalid, "{} is not a whole number", quote(typed));
}

Result<api::FieldValue> readPercent(std::string_view typed) {
  const std::int64_t percent = toInteger(typed.substr(0, typed.size() - 1)).value_or(0);
  if (percent >= 1 && percent <= 100) return api::Percent{percent};
  return fail(ErrorKind::Invalid, "{} is not a share; write a whole number from 1% to 100%", quote(typed));
}

/// A pinning with that one part.
Result<api::FieldValue> readPinning(const SizeFlag& flag, std::string_view typed) {
  const std::string_view part = cut(flag.field, '.').second;
  if (part == "cpus") return api::CpuPinning{.pool = TRY(api::CpuSet::parse(typed))};
  if (part == "whenExhausted") {
    return api::CpuPinning{.share = TRY(readChoice(typed, flag.help)) == api::FieldValue("Share")};
  }
  const std::int64_t count = toInteger(typed).value_or(0);
  if (count >= 1 && count <= api::CpuSet::kMaxCpus) return api::CpuPinning{.cpusPerNode = static_cast<int>(count)};
  return fail(ErrorKind::Invalid, "{} is not a whole number from 1 to {}", quote(typed), api::CpuSet::kMaxCpus);
}

Result<api::FieldValue> readValue(const SizeFlag& flag, std::string_view typed) {
  const std::string_view field = flag.field;
  const bool takesPercent = api::path::covers("total", field) || field == "kubelet.evictionDisk";
  if (typed.ends_with('%') && takesPercent) return readPercent(typed);
  if (field == api::path::kEvictionMemory && lowerCase(typed) == "auto") return api::kAuto;
  switch (flag.kind) {
    case Cpu: return readCpu(typed);
    case Bytes: return readBytes(typed);
    case Rate: return readRate(typed);
    case Choice: return readChoice(typed, flag.help);
    case Pinning: return readPinning(flag, typed);
    default: return readCount(typed);
  }
}

Result<FieldEdit> readEdit(const SizeFlag& flag, std::string_view typed) {
  if (typed == "none") return FieldEdit::none(flag.field);
  if (typed == "inherit") return FieldEdit{flag.field, FieldEdit::Action::Inherit};
  return FieldEdit::give(flag.field, TRY(readValue(flag, typed)));
}

/// "zone=a", or "zone-" to remove it.
Result<FieldEdit> readLabel(std::string_view typed) {
  const bool removes = typed.ends_with('-') && !typed.contains('=');
  const auto [key, value] = cut(typed.substr(0, typed.size() - (removes ? 1 : 0)), '=');
  if (!api::isQualifiedName(key) || !api::isLabelValue(value) || !(removes || typed.contains('='))) {
    return fail(ErrorKind::Invalid, "{} is not a label; write such as zone=a, or zone- to remove it", quote(typed));
  }
  const std::string field = api::path::of("labels", key);
  return removes ? FieldEdit::none(field) : FieldEdit::give(field, std::string(value));
}

/// "dedicated=db:NoSchedule", or "dedicated:NoSchedule-" to remove it.
Result<FieldEdit> readTaint(std::string_view typed) {
  const bool removes = typed.ends_with('-');
  const auto [label, effect] = cut(typed.substr(0, typed.size() - (removes ? 1 : 0)), ':');
  const auto [key, value] = cut(label, '=');
  const Result<api::FieldValue> known = readChoice(effect, "NoSchedule|PreferNoSchedule|NoExecute");
  if (!api::isQualifiedName(key) || !api::isLabelValue(value) || !known) {
    return fail(ErrorKind::Invalid,
                "{} is not a taint; write such as dedicated=db:NoSchedule, with a - after it to remove it",
                quote(typed));
  }
  const std::string field = fmt::format("taints.{}:{}", key, std::get<std::string>(*known));
  return removes ? FieldEdit::none(field) : FieldEdit::give(field, std::string(value));
}

Result<FieldEdit> readResource(std::string_view typed) {
  const auto [resource, amount] = cut(typed, '=');
  if (amount.empty() || resource.empty()) {
    return fail(ErrorKind::Invalid, "{} is not NAME=AMOUNT; write such as cpu=16 or nvidia.com/gpu=2", quote(typed));
  }
  const std::string field = api::path::of("capacity", resource);
  const SizeFlag::Kind kind = api::isInBytes(resource) ? Bytes : Count;
  return readEdit({"", field.c_str(), resource == api::kCpu ? Cpu : kind, ""}, amount);
}

}  // namespace

std::span<const SizeFlag> sizeFlags() { return kSizeFlags; }

std::string placeholderOf(std::string_view name) {
  const SizeFlag& flag = *std::ranges::find(kSizeFlags, name, &SizeFlag::name);
  switch (flag.kind) {
    case Cpu: return "CORES";
    case Bytes: return "BYTES";
    case Rate: return "BITS/S";
    case Count: return "N";
    case Resources: return "NAME=AMOUNT";
    case Labels: return "KEY=VALUE";
    case Taints: return "TAINT";
    case Choice:
    case Pinning: break;
  }
  if (name == "--cpuset-cpus") return "LIST";
  return name == "--cpus-per-node" ? "N" : "CHOICE";
}

Result<plan::FieldEdits> readSizeFlag(std::string_view name, std::string_view typed) {
  const SizeFlag& flag = *std::ranges::find(kSizeFlags, name, &SizeFlag::name);
  const bool isList = flag.kind == Resources || flag.kind == Labels || flag.kind == Taints;
  if (!isList || typed == "none" || typed == "inherit") return plan::FieldEdits{TRY(readEdit(flag, typed))};
  const auto read = flag.kind == Labels ? readLabel : readTaint;
  plan::FieldEdits edits;
  for (const std::string_view item : split(typed, ',')) {
    edits.push_back(TRY(flag.kind == Resources ? readResource(item) : read(item)));
  }
  return edits;
}

std::string inTermsOfFlags(std::string message) {
  std::vector<std::pair<std::string, std::string>> words{
      {"set shrinkPolicy: Force", "add --force"},
      {"Force does not override", "--force does not override"},
      {"set kubelet.sync: AllowNodeRestart (--allow-restart)", "add --allow-restart"},
      {"kubelet.sync: Never", "--kubelet-sync never"},
      {"podView: Node", "--pod-view node"},
      {"use Host", "use --pod-view host"},
      {"remove the field", "give it as none"},
      {"capacity.", "--capacity "}};
  for (const SizeFlag& flag : kSizeFlags) {
    if (std::string_view(flag.field).contains('.')) words.emplace_back(flag.field, flag.name);
  }
  std::ranges::sort(words, std::greater(), [](const auto& pair) { return pair.first.size(); });
  for (const auto& [field, flag] : words) {
    for (auto at = message.find(field); at != std::string::npos; at = message.find(field, at + flag.size())) {
      message.replace(at, field.size(), flag);
    }
  }
  return message;
}

}  // namespace nodefit::commands
