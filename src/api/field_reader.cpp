#include "field_reader.h"

#include "nodefit/api/node.h"

namespace nodefit::api {
namespace {

constexpr MilliCpu kLeastCpu = std::get<0>(kLimits).least;
constexpr Bytes kLeastMemory = std::get<1>(kLimits).least;
const Field::Names kTaintEffects{"NoSchedule", "PreferNoSchedule", "NoExecute"};

bool isAllowedExtendedResource(std::string_view name) {
  return isExtendedResource(name) && isQualifiedName(name) && !name.contains("kubernetes.io/") &&
         !name.starts_with("requests.");
}

std::optional<CpuPinning> readPinning(const Field& field) {
  if (!field.isObjectOf({"cpus", "cpusPerNode", "whenExhausted"})) return std::nullopt;
  CpuPinning pinning{.share = field["whenExhausted"].choice({"Refuse", "Share"}) == 1};
  if (const auto text = field["cpus"].text()) {
    const auto pool = CpuSet::parse(*text);
    if (!pool) {
      field["cpus"].reject(pool.error().message);
    } else if (pool->empty() || text->size() > 1024) {
      field["cpus"].reject("must have 1 to 1024 characters; leave it out to use every CPU");
    } else {
      pinning.pool = *pool;
    }
  }
  if (const auto count = field["cpusPerNode"].integer(1, CpuSet::kMaxCpus)) {
    pinning.cpusPerNode = static_cast<int>(*count);
    if (pinning.pool && std::cmp_greater(*count, pinning.pool->size())) {
      field["cpusPerNode"].reject(fmt::format("{} is more than the {} in the pool {}; lower it or widen cpus", *count,
                                              pinning.pool->size(), pinning.pool->text()));
    }
  }
  return pinning;
}

class FieldReader {
 public:
  explicit FieldReader(const Field& spec) : spec_(spec) {}

  Fields read() && {
    readLimits();
    readTotal();
    readCapacity();
    readKeptAmounts();
    readLabels();
    readTaints();
    readKubelet();
    addChoice("podView", {"Host", "Node"});
    addChoice(path::kShrinkPolicy, {"Safe", "Force"});
    addChoice(path::kDeletionPolicy, {"Restore", "Orphan"});
    if (const auto pinning = readPinning(spec_[path::kPinning])) fields_[path::kPinning] = *pinning;
    return std::move(fields_);
  }

 private:
  [[nodiscard]] Field at(std::string_view field) const {
    const auto [section, key] = cut(field, '.');
    return key.empty() ? spec_[section] : spec_[section][key];
  }

  void addAmount(const std::string& field, auto least) {
    if (const auto amount = at(field).amount(least)) fields_[field] = amount->quantity();
  }

  void addAmountOrPercent(const std::string& field, auto least) {
    if (at(field).isPercentage()) {
      fields_[field] = Percent{at(field).percentage()};
    } else {
      addAmount(field, least);
    }
  }

  void addChoice(const std::string& field, Field::Names choices) {
    if (const auto index = at(field).choice(choices)) fields_[field] = std::string(choices.begin()[*index]);
  }

  void readLimits() {
    const auto hasOnlyLimits = [this](const auto&... limit) { return spec_["limits"].isObjectOf({limit.name...}); };
    if (!std::apply(hasOnlyLimits, kLimits)) return;
    forEachLimit([this](const auto& limit) { addAmount(path::limit(limit.name), limit.least); });
  }

  void readTotal() {
    if (!spec_["total"].isObjectOf({kCpu, kMemory, "scope"})) return;
    addAmountOrPercent(path::total(kCpu), kLeastCpu);
    addAmountOrPercent(path::total(kMemory), kLeastMemory);
    addChoice(path::kScope, {"Won", "Selected"});
  }

  void readCapacity() {
    for (const auto& [name, amount] : spec_["capacity"].members(16)) {
      const std::string field = path::of("capacity", name);
      if (name == kCpu) {
        addAmount(field, kLeastCpu);
      } else if (name == kMemory || name == kStorage) {
        addAmount(field, kLeastMemory);
      } else if (name != kPods && !isAllowedExtendedResource(name)) {
        amount.reject(fmt::format("unknown resource {}; {} (an extended resource has a domain, as in example.com/gpu)",
                                  quote(name), suggest(name, {kCpu, kMemory, kPods, kStorage})));
      } else if (const auto count = amount.count()) {
        if (name == kPods && (count->units() < 1 || count->units() > 100'000)) {
          amount.reject(fmt::format("{} is out of range; use 1 to 100000", count->text()));
        }
        fields_[field] = *count;
      }
    }
  }

  void readKeptAmounts() {
    if (spec_["reserved"].isObjectOf({kCpu, kMemory, kStorage})) {
      addAmount("reserved.cpu", MilliCpu{});
      addAmount("reserved.memory", Bytes{});
      addAmount("reserved.ephemeral-storage", Bytes{});
    }
    if (spec_["allocatable"].isObjectOf({kCpu, kMemory})) {
      addAmount("allocatable.cpu", MilliCpu{});
      addAmount("allocatable.memory", Bytes{});
    }
  }

  void readLabels() {
    for (const auto& [key, value] : spec_["labels"].members(256)) {
      if (!isQualifiedName(key)) value.reject(fmt::format("{} is not {}", quote(key), kLabelKeyRule));
      if (key == kHostnameLabel) value.reject("it tells a node from the others; remove it");
      fields_[path::of("labels", key)] = value.text(isLabelValue, kLabelValueRule).value_or("");
    }
  }

  void readTaints() {
    for (const Field& item : spec_["taints"].items(32)) {
      if (!item.isObjectOf({"key", "value", "effect"})) continue;
      const auto effect =
          item["effect"].required("use NoSchedule, PreferNoSchedule or NoExecute").choice(kTaintEffects);
      const Taint taint{item["key"].required("name the taint").text(isQualifiedName, kLabelKeyRule).value_or(""),
                        item["value"].text(isLabelValue, kLabelValueRule).value_or(""),
                        std::string(kTaintEffects.begin()[effect.value_or(0)])};
      if (taint.key.starts_with("node.kubernetes.io/") || taint.key == kUnsizedTaint) {
        item["key"].reject(
            fmt::format("{} is put on and taken off by a controller; use a key of your own", quote(taint.key)));
      }
      const bool isNew = fields_.emplace(path::of("taints", taint.identity()), taint.value).second;
      if (!isNew) item.reject("this key and effect are given twice; keep one");
    }
  }

  void readKubelet() {
    if (!spec_["kubelet"].isObjectOf({"sync", "evictionMemory", "evictionDisk", "swapBehavior"})) return;
    addChoice(path::kSync, {"WhenSupported", "Never", "AllowNodeRestart"});
    addChoice("kubelet.swapBehavior", {"NoSwap", "LimitedSwap"});
    addAmountOrPercent("kubelet.evictionDisk", Bytes{});
    if (at(path::kEvictionMemory).isWord(kAuto)) {
      addChoice(path::kEvictionMemory, {kAuto});
    } else {
      addAmount(path::kEvictionMemory, Bytes{});
    }
  }

  const Field& spec_;
  Fields fields_;
};

/// Why nothing can be unset at this path, or "".
std::string mistakeInUnset(std::string_view field) {
  const auto [section, key] = cut(field, '.');
  const auto unlessAmong = [field](std::string_view typed, Field::Names known) {
    if (std::ranges::count(known, typed) > 0) return std::string();
    return fmt::format("{} is not a field; {}", quote(field), suggest(typed, known));
  };
  if (section == "total") return "a total cannot be unset; unset limits.cpu or limits.memory, which it gives";
  if (!field.contains('.')) {
    return unlessAmong(field, {"limits", "cpuPinning", "reserved", "capacity", "allocatable", "labels", "taints",
                               "kubelet", "podView", "shrinkPolicy", "deletionPolicy"});
  }
  if (section == "limits") {
    return std::apply([&](const auto&... limit) { return unlessAmong(cut(field, '.').second, {limit.name...}); },
                      kLimits);
  }
  if (section == "reserved") return unlessAmong(key, {kCpu, kMemory, kStorage});
  if (section == "allocatable") return unlessAmong(key, {kCpu, kMemory});
  if (section == "kubelet") return unlessAmong(key, {"sync", "evictionMemory", "evictionDisk", "swapBehavior"});
  const auto [taintKey, effect] = cut(key, ':');
  const bool isTaint =
      section == "taints" && isQualifiedName(taintKey) && std::ranges::count(kTaintEffects, effect) > 0;
  if (isTaint || ((section == "capacity" || section == "labels") && isQualifiedName(key))) return "";
  return fmt::format("{} is not a field; write such as limits.swap, cpuPinning, labels.zone or taints.gpu:NoSchedule",
                     quote(field));
}

}  // namespace

Fields readFields(const Field& spec) { return FieldReader(spec).read(); }

std::set<std::string> readUnset(const Field& list) {
  std::set<std::string> paths;
  for (const Field& item : list.items(512)) {
    const std::optional<std::string> field = item.text();
    if (!field) continue;
    if (const std::string mistake = mistakeInUnset(*field); !mistake.empty()) item.reject(mistake);
    paths.insert(*field);
  }
  return paths;
}

Result<Fields> decodeFields(const Value& spec) {
  std::vector<Problem> problems;
  Fields fields = readFields(Field(spec, "", problems));
  if (problems.empty()) return fields;
  return fail(ErrorKind::Invalid, "{}: {}", problems.front().field, problems.front().message);
}

}  // namespace nodefit::api
