#include "nodefit/api/profile.h"

#include <nlohmann/json.hpp>

#include <array>

#include "field.h"
#include "nodefit/api/node.h"

namespace nodefit::api {
namespace {

constexpr std::string_view kLabelKeyRule =
    "a label key; use letters, digits, '-', '_' and '.', such as example.com/tier";
constexpr std::string_view kAnnotationKeyRule =
    "an annotation key; use letters, digits, '-', '_' and '.', such as example.com/note";
constexpr std::string_view kLabelValueRule = "a label value; use at most 63 letters, digits, '-', '_' and '.'";
constexpr std::string_view kNameRule = "a Kubernetes name; use lower-case letters, digits, '-' and '.'";
constexpr MilliCpu kLeastCpu = std::get<0>(kLimits).least;
constexpr Bytes kLeastMemory = std::get<1>(kLimits).least;

Selector::Requirement readExpression(const Field& field) {
  Selector::Requirement requirement;
  if (!field.isObjectOf({"key", "operator", "values"})) return requirement;
  requirement.key = field["key"].required("name a label").text(isQualifiedName, kLabelKeyRule).value_or("");
  for (const Field& value : field["values"].items(256)) {
    requirement.values.push_back(value.text(isLabelValue, kLabelValueRule).value_or(""));
  }
  const auto op = field["operator"]
                      .required("use In, NotIn, Exists or DoesNotExist")
                      .choice({"In", "NotIn", "Exists", "DoesNotExist"});
  if (!op) return requirement;
  requirement.op = static_cast<Selector::Operator>(*op);
  if ((requirement.op <= Selector::Operator::NotIn) == requirement.values.empty()) {
    field["values"].reject("give values with In and NotIn, and none with Exists and DoesNotExist");
  }
  return requirement;
}

Selector readSelector(const Field& field) {
  Selector selector;
  if (!field.isObjectOf({"matchLabels", "matchExpressions"})) return selector;
  for (const auto& [key, value] : field["matchLabels"].members(64)) {
    if (!isQualifiedName(key)) value.reject(fmt::format("{} is not {}", quote(key), kLabelKeyRule));
    selector.requirements.push_back(
        {key, Selector::Operator::In, {value.text(isLabelValue, kLabelValueRule).value_or("")}});
  }
  for (const Field& item : field["matchExpressions"].items(64)) selector.requirements.push_back(readExpression(item));
  return selector;
}

Limits readLimits(const Field& spec) {
  const Field field = spec["limits"];
  Limits limits;
  if (!std::apply([&](const auto&... limit) { return field.isObjectOf({limit.name...}); }, kLimits)) return limits;
  forEachLimit([&](const auto& limit) { limit.in(limits) = field[limit.name].amount(limit.least); });
  if (limits.memory && !limits.swap) limits.swap = Bytes{};
  if (field["swap"] && !field["memory"] && !spec["total"]["memory"]) {
    field["swap"].reject("swap comes on top of memory; set limits.memory too");
  }
  return limits;
}

template <class T>
std::optional<Budget<T>> readBudget(const Field& spec, std::string_view name, T least) {
  const Field field = spec["total"][name];
  if (field && spec["limits"][name]) field.reject(fmt::format("limits.{} is given too; keep one of the two", name));
  if (field.isPercentage()) return Budget<T>{.percent = field.percentage()};
  const std::optional<T> amount = field.amount(least);
  return amount ? std::optional(Budget<T>{*amount}) : std::nullopt;
}

Total readTotal(const Field& spec) {
  if (!spec["total"].isObjectOf({kCpu, kMemory, "scope"})) return {};
  return {readBudget(spec, kCpu, kLeastCpu), readBudget(spec, kMemory, kLeastMemory),
          spec["total"]["scope"].choice({"Won", "Selected"}) == 1};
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

void insertAmount(ResourceList& list, std::string_view resource, const auto& amount) {
  if (amount) list.emplace(resource, amount->quantity());
}

bool isAllowedExtendedResource(std::string_view name) {
  return isExtendedResource(name) && isQualifiedName(name) && !name.contains("kubernetes.io/") &&
         !name.starts_with("requests.");
}

ResourceList readCapacity(const Field& field) {
  ResourceList capacity;
  for (const auto& [name, amount] : field.members(16)) {
    if (name == kCpu) {
      insertAmount(capacity, name, amount.amount(kLeastCpu));
    } else if (name == kMemory || name == kStorage) {
      insertAmount(capacity, name, amount.amount(kLeastMemory));
    } else if (name != kPods && !isAllowedExtendedResource(name)) {
      amount.reject(fmt::format("unknown resource {}; {} (an extended resource has a domain, as in example.com/gpu)",
                                quote(name), suggest(name, {kCpu, kMemory, kPods, kStorage})));
    } else if (const auto count = amount.count()) {
      if (name == kPods && (count->units() < 1 || count->units() > 100'000)) {
        amount.reject(fmt::format("{} is out of range; use 1 to 100000", count->text()));
      }
      capacity.emplace(name, *count);
    }
  }
  return capacity;
}

ResourceList readReserved(const Field& spec) {
  ResourceList reserved;
  const Field field = spec["reserved"];
  if (!field.isObjectOf({kCpu, kMemory, kStorage})) return reserved;
  insertAmount(reserved, kCpu, field[kCpu].amount(MilliCpu{}));
  insertAmount(reserved, kMemory, field[kMemory].amount(Bytes{}));
  insertAmount(reserved, kStorage, field[kStorage].amount(Bytes{}));
  for (const std::string_view name : {kCpu, kMemory, kStorage}) {
    const bool sized = spec["limits"][name] || spec["total"][name] || spec["capacity"][name] ||
                       (name == kCpu && spec["cpuPinning"]) || (name == kStorage && spec["limits"]["disk"]);
    if (field[name] && !sized) {
      field[name].reject(fmt::format("the profile does not size {0}; set {1}.{0}, or remove this", name,
                                     name == kStorage ? "capacity" : "limits"));
    }
  }
  return reserved;
}

ResourceList readAllocatable(const Field& field, const ResourceList& capacity) {
  ResourceList allocatable;
  if (!field.isObjectOf({kCpu, kMemory})) return allocatable;
  insertAmount(allocatable, kCpu, field[kCpu].amount(MilliCpu{}));
  insertAmount(allocatable, kMemory, field[kMemory].amount(Bytes{}));
  for (const auto& [name, amount] : allocatable) {
    if (capacity.contains(name) && amount <= capacity.at(name)) continue;
    field[name].reject(fmt::format("needs a capacity.{} that is at least as large; set that, or use reserved", name));
  }
  return allocatable;
}

StringMap readLabels(const Field& field) {
  StringMap labels;
  for (const auto& [key, value] : field.members(256)) {
    if (!isQualifiedName(key)) value.reject(fmt::format("{} is not {}", quote(key), kLabelKeyRule));
    if (key == "kubernetes.io/hostname") value.reject("it tells a node from the others; remove it");
    labels[key] = value.text(isLabelValue, kLabelValueRule).value_or("");
  }
  return labels;
}

Taints readTaints(const Field& field) {
  constexpr std::array kEffects{"NoSchedule", "PreferNoSchedule", "NoExecute"};
  Taints taints;
  for (const Field& item : field.items(32)) {
    if (!item.isObjectOf({"key", "value", "effect"})) continue;
    const auto effect = item["effect"]
                            .required("use NoSchedule, PreferNoSchedule or NoExecute")
                            .choice({kEffects[0], kEffects[1], kEffects[2]});
    const Taint taint{item["key"].required("name the taint").text(isQualifiedName, kLabelKeyRule).value_or(""),
                      item["value"].text(isLabelValue, kLabelValueRule).value_or(""), kEffects.at(effect.value_or(0))};
    if (taint.key.starts_with("node.kubernetes.io/") || taint.key == kUnsizedTaint) {
      item["key"].reject(
          fmt::format("{} is put on and taken off by a controller; use a key of your own", quote(taint.key)));
    }
    if (std::ranges::count(taints, taint.identity(), &Taint::identity) > 0) {
      item.reject("this key and effect are given twice; keep one");
    }
    taints.push_back(taint);
  }
  return taints;
}

KubeletOptions readKubelet(const Field& spec) {
  const Field field = spec["kubelet"];
  if (!field.isObjectOf({"sync", "evictionMemory", "evictionDisk", "swapBehavior"})) return {};
  const auto sync = field["sync"].choice({"WhenSupported", "Never", "AllowNodeRestart"});
  KubeletOptions options{
      .sync = sync != 1, .evictionMemory = field["evictionMemory"].amount(Bytes{}), .mayRestartNode = sync == 2};
  if (const auto behavior = field["swapBehavior"].choice({"NoSwap", "LimitedSwap"})) {
    options.swapBehavior = *behavior == 0 ? "NoSwap" : "LimitedSwap";
  }
  if (!options.sync && (field["evictionMemory"] || field["swapBehavior"])) {
    field["sync"].reject("evictionMemory and swapBehavior need kubelet sync; remove them, or use WhenSupported");
  }
  if (const Field threshold = field["evictionDisk"]; threshold.isPercentage()) {
    options.evictionDisk = fmt::format("{}%", threshold.percentage());
  } else if (const std::optional<Bytes> bytes = threshold.amount(Bytes{})) {
    options.evictionDisk = bytes->text();
  }
  if (field["evictionDisk"] && !spec["limits"]["disk"]) {
    field["evictionDisk"].reject("there is no size to measure it from; set limits.disk too");
  }
  if (!options.sync && (spec["limits"]["disk"] || spec["limits"]["bandwidth"])) {
    field["sync"].reject("limits.disk and limits.bandwidth need kubelet sync; remove them, or use AllowNodeRestart");
  }
  if (field["evictionMemory"] && !spec["limits"]["memory"] && !spec["total"]["memory"]) {
    field["evictionMemory"].reject("there is no size to measure it from; set limits.memory too");
  }
  return options;
}

bool isServerUrl(std::string_view text) {
  return text.starts_with("https://") && text.size() > 8 && text.size() <= 2048 &&
         text.find_first_of(" \t\r\n\f?#@") == std::string_view::npos;
}

bool isSecretKey(std::string_view text) {
  return !text.empty() && text.size() <= 253 && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
}

std::optional<KubeConfigRef> readKubeConfig(const Field& field) {
  if (!field.isObjectOf({"secretRef", "server"})) return std::nullopt;
  KubeConfigRef ref{.server =
                        field["server"].text(isServerUrl, "a server address; write https://HOST:PORT").value_or("")};
  const Field secret = field["secretRef"].required("name the Secret that holds the kubeconfig");
  if (!secret.isObjectOf({"namespace", "name", "key"})) return ref;
  ref.secretNamespace =
      secret["namespace"].required("give the Secret's namespace").text(isDnsSubdomain, kNameRule).value_or("");
  ref.secretName = secret["name"].required("give the Secret's name").text(isDnsSubdomain, kNameRule).value_or("");
  ref.key = secret["key"].text(isSecretKey, "a Secret's key; use letters, digits, '-', '_' and '.'").value_or("value");
  return ref;
}

ProfileSpec readSpec(const Field& field) {
  ProfileSpec spec;
  if (!field.isObjectOf({"nodeSelector", "priority", "limits", "total", "cpuPinning", "reserved", "capacity",
                         "allocatable", "labels", "taints", "kubelet", "podView", "shrinkPolicy", "deletionPolicy",
                         "suspend", "kubeConfig"})) {
    return spec;
  }
  spec.nodeSelector = readSelector(field["nodeSelector"].required("write `nodeSelector: {}` to select every node"));
  spec.priority = field["priority"].integer(INT32_MIN, INT32_MAX).value_or(0);
  spec.size.limits = readLimits(field);
  spec.total = readTotal(field);
  spec.size.reserved = readReserved(field);
  spec.size.capacity = readCapacity(field["capacity"]);
  spec.size.allocatable = readAllocatable(field["allocatable"], spec.size.capacity);
  spec.size.labels = readLabels(field["labels"]);
  spec.size.taints = readTaints(field["taints"]);
  spec.size.kubelet = readKubelet(field);
  spec.size.podsSeeNode = field["podView"].choice({"Host", "Node"}) == 1;
  if (spec.size.podsSeeNode && !spec.size.kubelet.sync) {
    field["podView"].reject("Node needs kubelet sync; use Host, or remove kubelet.sync: Never");
  }
  spec.pinning = readPinning(field["cpuPinning"]);
  spec.shrinkPolicy = static_cast<ShrinkPolicy>(field["shrinkPolicy"].choice({"Safe", "Force"}).value_or(0));
  spec.deletionPolicy = static_cast<DeletionPolicy>(field["deletionPolicy"].choice({"Restore", "Orphan"}).value_or(0));
  spec.suspend = field["suspend"].flag();
  spec.kubeConfig = readKubeConfig(field["kubeConfig"]);
  return spec;
}

void checkEnvelope(const Field& root) {
  std::ignore = root["apiVersion"].required(fmt::format("write {}", kApiVersion)).choice({kApiVersion});
  std::ignore = root["kind"].required(fmt::format("write {}", kProfileKind)).choice({kProfileKind});
  const Field meta = root["metadata"].required("give the profile a name");
  if (!meta.isObjectOf({"name", "labels", "annotations", "namespace", "finalizers", "ownerReferences", "uid",
                        "resourceVersion", "generation", "generateName", "creationTimestamp", "deletionTimestamp",
                        "deletionGracePeriodSeconds", "managedFields", "selfLink"})) {
    return;
  }
  std::ignore = meta["name"].required("give the profile a name").text(isDnsSubdomain, kNameRule);
  for (const auto& [key, value] : meta["labels"].members(SIZE_MAX)) {
    if (!isQualifiedName(key)) value.reject(fmt::format("{} is not {}", quote(key), kLabelKeyRule));
    std::ignore = value.text(isLabelValue, kLabelValueRule);
  }
  for (const auto& [key, value] : meta["annotations"].members(SIZE_MAX)) {
    if (!isQualifiedName(lowerCase(key))) value.reject(fmt::format("{} is not {}", quote(key), kAnnotationKeyRule));
    std::ignore = value.text();
  }
}

/// A size with as many CPUs as the profile's nodes get, where that is known without an engine.
Size withSampleSlice(const ProfileSpec& spec) {
  Size size = spec.size;
  if (spec.pinning) {
    size.limits.cpus = spec.pinning->cpusPerNode ? CpuSet::firstN(*spec.pinning->cpusPerNode) : spec.pinning->pool;
  }
  return size;
}

}  // namespace

std::string ProfileSpec::text() const {
  std::vector<std::string> parts;
  if (total.cpu) parts.push_back("total cpu " + total.cpu->text());
  if (total.memory) parts.push_back("total memory " + total.memory->text());
  if (parts.empty() || size.text() != Size{}.text()) parts.push_back(size.text());
  if (pinning) parts.emplace_back("pinned");
  return join(parts, ", ");
}

std::vector<Problem> checkReservations(const Size& size) {
  std::vector<Problem> problems;
  // An override must not hide that the real limit is used up.
  for (const ResourceList& sizes : {size.advertisedCapacity(), Size{.limits = size.limits}.advertisedCapacity()}) {
    for (const auto& [name, total] : sizes) {
      const Quantity kept = amountOf(size.reserved, name) + size.thresholdOf(name).quantity();
      const char* threshold = name == kMemory ? "spec.kubelet.evictionMemory" : "spec.kubelet.evictionDisk";
      if (kept == Quantity() || kept < total) continue;
      problems.push_back({size.reserved.contains(name) ? "spec.reserved." + name : threshold,
                          fmt::format("keeping {} of {} leaves no {} for pods; keep less, or raise the size",
                                      roughly(name, kept), roughly(name, total), name)});
    }
    if (!problems.empty()) break;
  }
  return problems;
}

Value normalizeProfile(const Value& object) {
  Json normal = object.json();
  const Value spec = object["spec"];
  for (const char* section : {"limits", "total", "reserved", "capacity", "allocatable"}) {
    for (const auto& [key, amount] : spec[section].members()) {
      if (amount.type() == Value::Type::Fraction && key != "pids") normal["spec"][section][key] = amount.scalar();
    }
  }
  for (const auto& [key, value] : spec["nodeSelector"]["matchLabels"].members()) {
    if (!value) normal["spec"]["nodeSelector"]["matchLabels"][key] = "";
  }
  for (const auto& [key, value] : spec["labels"].members()) {
    if (!value) normal["spec"]["labels"][key] = "";
  }
  return Value(std::move(normal));
}

Profile decodeProfile(const Value& object) {
  const Value status = object["status"];
  Profile profile{.meta = decodeMeta(object), .conditions = decodeConditions(status)};
  profile.nodes = {status["matchedNodes"].integer(), status["wonNodes"].integer(), status["readyNodes"].integer()};
  const Field root(object, "", profile.problems);
  if (!root.isObjectOf({"apiVersion", "kind", "metadata", "spec", "status"})) return profile;
  checkEnvelope(root);
  profile.spec = readSpec(root["spec"].required("add a spec with a nodeSelector"));
  std::ranges::move(checkReservations(withSampleSlice(profile.spec)), std::back_inserter(profile.problems));
  return profile;
}

}  // namespace nodefit::api
