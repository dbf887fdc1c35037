#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>

#include "nodefit/api/command_line.h"
#include "nodefit/api/kubelet.h"
#include "nodefit/document/text.h"

namespace nodefit::api {
namespace {

/// A kubelet's settings, each looked up by its flag and then by its field.
class KubeletSources {
 public:
  KubeletSources(std::span<const Value> files, std::span<const std::string> words) {
    Json merged = Json::object();
    for (const Value& file : files) merged.merge_patch(file.json());
    file_ = Value(std::move(merged));
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (!words[i].starts_with("--")) continue;
      const auto [name, value] = cut(std::string_view(words[i]).substr(2), '=');
      const bool valueFollows = !words[i].contains('=') && i + 1 < words.size() && !words[i + 1].starts_with("--");
      flags_[std::string(name)].emplace_back(valueFollows ? words[i + 1] : value);
    }
  }

  [[nodiscard]] Value field(std::string_view name) const { return file_[name]; }

  /// The comma-separated items of every use of a flag. Absent if it is not used.
  [[nodiscard]] std::optional<std::vector<std::string_view>> flagItems(std::string_view flag) const {
    const auto found = flags_.find(flag);
    if (found == flags_.end()) return std::nullopt;
    std::vector<std::string_view> items;
    for (const std::string& value : found->second) std::ranges::copy(split(value, ','), std::back_inserter(items));
    return items;
  }

  [[nodiscard]] std::string scalar(std::string_view flag, std::string_view name) const {
    const auto found = flags_.find(flag);
    return found == flags_.end() ? file_[name].scalar() : found->second.back();
  }

  /// A flag replaces its field's whole map.
  [[nodiscard]] std::string entry(std::string_view flag, std::string_view name, std::string_view key) const {
    const auto items = flagItems(flag);
    if (!items) return file_[name][key].scalar();
    std::string value;
    for (const std::string_view item : *items) {
      const auto [found, text] = cut(item, item.contains('<') ? '<' : '=');
      if (trim(found) == key) value = trim(text);
    }
    return value;
  }

  /// Feature gates are the exception: the flag adds to the field.
  [[nodiscard]] std::optional<bool> gate(std::string_view name) const {
    std::string value = entry("feature-gates", "featureGates", name);
    if (value.empty()) value = file_["featureGates"][name].scalar();
    return value.empty() ? std::nullopt : std::optional(value == "true");
  }

 private:
  Value file_;
  std::map<std::string, std::vector<std::string>, std::less<>> flags_;
};

/// The flag reads "0:memory=1Gi,hugepages-1Gi=2Gi;1:memory=1Gi".
Bytes reservedMemoryOf(const KubeletSources& sources) {
  Quantity sum;
  const auto add = [&sum](std::string_view text) { sum = sum + Quantity::parse(text).value_or(Quantity()); };
  const auto items = sources.flagItems("reserved-memory");
  if (!items) {
    for (const Value& node : sources.field("reservedMemory").items()) add(node["limits"]["memory"].scalar());
    return Bytes::of(sum);
  }
  for (const std::string_view item : *items) {
    for (const std::string_view part : split(item, ';')) {
      const auto [key, amount] = cut(part, '=');
      if (key.ends_with("memory")) add(amount);
    }
  }
  return Bytes::of(sum);
}

/// A kubelet with no hard thresholds of its own, or one that is told to, fills them in.
Threshold hardThresholdOf(const KubeletSources& sources, std::string_view signal, const char* byDefault) {
  Threshold own{sources.entry("eviction-hard", "evictionHard", signal)};
  const bool usesDefaults = !sources.field("evictionHard") || sources.field("mergeDefaultEvictionSettings").isTrue();
  if (own.text.empty() && usesDefaults && !sources.flagItems("eviction-hard")) return {byDefault};
  return own;
}

std::set<std::string> enforcedBy(const KubeletSources& sources) {
  if (const auto items = sources.flagItems("enforce-node-allocatable")) return {items->begin(), items->end()};
  if (!sources.field("enforceNodeAllocatable")) return {"pods"};
  const std::vector<std::string> listed = sources.field("enforceNodeAllocatable").textList();
  return {listed.begin(), listed.end()};
}

}  // namespace

Bytes Threshold::of(Bytes capacity) const {
  if (text.empty()) return {};
  if (!text.ends_with('%')) return Bytes::of(Quantity::parse(text).value_or(Quantity()));
  const double percent = std::strtod(text.c_str(), nullptr);
  const bool applies = percent > 0 && percent < 100;
  return {applies ? static_cast<std::int64_t>(static_cast<double>(capacity.value) * (percent / 100)) : 0};
}

KubeletConfig decodeKubeletConfig(std::span<const Value> files, std::span<const std::string> commandLine) {
  const KubeletSources sources(files, commandLine);
  constexpr std::string_view kOfPods = "allocatableMemory.available";
  KubeletConfig config{
      .reservedCpus = sources.scalar("reserved-cpus", "reservedSystemCPUs"),
      .staticCpuManager = sources.scalar("cpu-manager-policy", "cpuManagerPolicy") == "static",
      .strictCpuReservation =
          sources.entry("cpu-manager-policy-options", "cpuManagerPolicyOptions", "strict-cpu-reservation") == "true",
      .hardMemory = hardThresholdOf(sources, "memory.available", "100Mi"),
      .softMemory = {sources.entry("eviction-soft", "evictionSoft", "memory.available")},
      .memoryReclaim = {sources.entry("eviction-minimum-reclaim", "evictionMinimumReclaim", "memory.available")},
      .allocatableMemory = {{sources.entry("eviction-hard", "evictionHard", kOfPods)},
                            {sources.entry("eviction-soft", "evictionSoft", kOfPods)}},
      .hardDisk = hardThresholdOf(sources, "nodefs.available", "10%"),
      .enforced = enforcedBy(sources),
      .countsStorage = sources.scalar("local-storage-capacity-isolation", "localStorageCapacityIsolation") != "false",
      .swapGate = sources.gate("NodeSwap").value_or(true),
      .limitedSwap = sources.field("memorySwap")["swapBehavior"].text() == "LimitedSwap",
      .userNamespaceGate = sources.gate("UserNamespacesSupport"),
      .recordsRequests = sources.gate("InPlacePodVerticalScaling").value_or(true)};
  config.idsPerPod = std::max(sources.field("userNamespaces")["idsPerPod"].integer(), config.idsPerPod);
  if (sources.scalar("memory-manager-policy", "memoryManagerPolicy") == "Static") {
    config.staticMemoryReservation = reservedMemoryOf(sources);
  }
  return config;
}

std::vector<std::string> kubeletFlagsOfK3s(std::span<const Value> files) {
  std::vector<std::string> flags;
  const auto append = [&flags](const Value& given) {
    for (const Value& argument : given.type() == Value::Type::Text ? std::vector{given} : given.items()) {
      flags.push_back(flagOfKubeletArg(argument.scalar()));
    }
  };
  // A later file replaces the list, unless its key ends in a plus.
  for (const Value& file : files) {
    if (file["kubelet-arg"]) flags.clear();
    append(file["kubelet-arg"]);
    append(file["kubelet-arg+"]);
  }
  return flags;
}

}  // namespace nodefit::api
