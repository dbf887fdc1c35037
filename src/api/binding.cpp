#include "nodefit/api/binding.h"

#include <nlohmann/json.hpp>

namespace nodefit::api {
namespace {

template <class Unit>
Result<std::optional<Unit>> decodeAmount(const Value& value) {
  if (!value) return std::nullopt;
  if (value.text() == "unlimited") return Unit::unlimited();
  const Unit amount = Unit::of(TRY(Quantity::parse(value.scalar())));
  if (amount.value < 0 || amount.value >= (std::int64_t{1} << 60)) {
    return fail(ErrorKind::Invalid, "{} is out of range", quote(value.scalar()));
  }
  return amount;
}

Result<ResourceList> decodeResourceList(const Value& value) {
  ResourceList list;
  for (const auto& [name, amount] : value.members()) {
    if (!isQualifiedName(name)) return fail(ErrorKind::Invalid, "{} is not a resource name", quote(name));
    list[name] = TRY(Quantity::parse(amount.scalar()));
  }
  return list;
}

Result<> decodeBindingBody(const Value& object, Binding& binding) {
  const Value spec = object["spec"];
  const Value status = object["status"];
  Assignment& assignment = binding.assignment;
  assignment.clusterId = spec["clusterID"].text();
  assignment.nodeName = spec["nodeName"].text();
  assignment.profile = spec["profile"].text();
  assignment.engineId = spec["engineID"].text();
  assignment.suspend = spec["suspend"].isTrue();
  assignment.sources = spec["sources"].textMap();
  assignment.forced = spec["forced"].isTrue();
  if (spec["shrinkPolicy"].text() == "Force") assignment.shrinkPolicy = ShrinkPolicy::Force;
  if (spec["deletionPolicy"].text() == "Orphan") assignment.deletionPolicy = DeletionPolicy::Orphan;
  if (const Value secret = spec["kubeConfig"]["secretRef"]) {
    assignment.kubeConfig = {secret["namespace"].text(), secret["name"].text(), secret["key"].text(),
                             spec["kubeConfig"]["server"].text()};
  }
  if (const Value refusal = spec["refusal"]) {
    assignment.refusal = {reasonNamed(refusal["reason"].text()), refusal["message"].text()};
  }
  binding.status.container = status["container"].text();
  binding.status.identity = status["identity"].text();
  binding.status.heldBy = status["heldBy"].text();
  assignment.size = TRY(within("spec.size", decodeSize(spec["size"])));
  if (spec["orphaned"]) assignment.orphaned = TRY(within("spec.orphaned", decodeFields(spec["orphaned"])));
  for (const Value& item : spec["originals"].items()) {
    binding.originals.push_back(TRY(within("spec.originals", decodeOriginals(item))));
  }
  if (status["applied"]) binding.status.applied = TRY(within("status.applied", decodeSize(status["applied"])));
  return {};
}

}  // namespace

Result<Limits> decodeLimits(const Value& value) {
  Limits limits;
  Result<> read;
  forEachLimit([&]<class T>(const Limit<T>& limit) {
    const auto amount = decodeAmount<T>(value[limit.name]);
    if (!amount) read = std::unexpected(amount.error());
    limit.in(limits) = amount.value_or(std::nullopt);
  });
  TRY(read);
  if (value["cpus"]) limits.cpus = TRY(CpuSet::parse(value["cpus"].text()));
  if (limits.memory.has_value() != limits.swap.has_value()) {
    return fail(ErrorKind::Invalid, "memory and swap go together");
  }
  return limits;
}

Result<Size> decodeSize(const Value& value) {
  Size size;
  size.limits = TRY(decodeLimits(value["limits"]));
  size.reserved = TRY(decodeResourceList(value["reserved"]));
  size.capacity = TRY(decodeResourceList(value["capacity"]));
  size.allocatable = TRY(decodeResourceList(value["allocatable"]));
  size.labels = value["labels"].textMap();
  size.taints = decodeTaints(value["taints"]);
  size.kubelet.sync = value["kubelet"]["sync"].text() != "Never";
  const Value threshold = value["kubelet"]["evictionMemory"];
  size.kubelet.autoEviction = threshold.text() == kAuto;
  if (!size.kubelet.autoEviction) size.kubelet.evictionMemory = TRY(decodeAmount<Bytes>(threshold));
  size.kubelet.evictionDisk = value["kubelet"]["evictionDisk"].text();
  size.kubelet.swapBehavior = value["kubelet"]["swapBehavior"].text();
  size.kubelet.mayRestartNode = value["kubelet"]["sync"].text() == "AllowNodeRestart";
  size.podsSeeNode = value["podView"].text() == "Node";
  return size;
}

Json encodeSize(const Size& size) {
  Json json{{"limits", encodeLimits(size.limits)},
            {"kubelet", {{"sync", size.kubelet.sync ? "WhenSupported" : "Never"}}}};
  if (size.kubelet.mayRestartNode) json["kubelet"]["sync"] = "AllowNodeRestart";
  if (size.podsSeeNode) json["podView"] = "Node";
  for (const auto& [name, amount] : size.reserved) json["reserved"][name] = exactText(name, amount);
  for (const auto& [name, amount] : size.capacity) json["capacity"][name] = exactText(name, amount);
  for (const auto& [name, amount] : size.allocatable) json["allocatable"][name] = exactText(name, amount);
  if (!size.labels.empty()) json["labels"] = size.labels;
  if (!size.taints.empty()) json["taints"] = encodeTaints(size.taints);
  if (size.kubelet.autoEviction) json["kubelet"]["evictionMemory"] = kAuto;
  if (size.kubelet.evictionMemory) json["kubelet"]["evictionMemory"] = size.kubelet.evictionMemory->text();
  if (!size.kubelet.evictionDisk.empty()) json["kubelet"]["evictionDisk"] = size.kubelet.evictionDisk;
  if (!size.kubelet.swapBehavior.empty()) json["kubelet"]["swapBehavior"] = size.kubelet.swapBehavior;
  return json;
}

Originals Originals::orElse(const Originals& others) const {
  Originals all = *this;
  all.limits = limits.orElse(others.limits);
  all.resources.insert(others.resources.begin(), others.resources.end());
  all.kubeletSynced |= others.kubeletSynced;
  return all;
}

Fields Assignment::fields() const {
  Settings settings{.size = size};
  if (const std::optional<CpuSet>& cpus = size.limits.cpus) {
    // A node keeps the slice that it has, out of any pool that holds it.
    const bool isSlice = !engineId.empty();
    settings.pinning = isSlice ? CpuPinning{.cpusPerNode = static_cast<int>(cpus->size())} : CpuPinning{.pool = cpus};
  }
  return fieldsOf(settings);
}

StringMap Assignment::sourceOfEachField() const {
  if (!sources.empty()) return sources;
  StringMap all;
  for (const auto& [field, value] : fields()) all[field] = profile;
  return all;
}

std::string Assignment::sourcesText() const {
  const Fields given = fields();
  const auto isGiven = [&given](const std::string& field) {
    return given.contains(field) || field == path::kShrinkPolicy || field == path::kDeletionPolicy;
  };
  // The first profile comes first.
  std::map<std::pair<bool, std::string>, std::vector<std::string>> byProfile;
  for (const auto& [field, source] : sourceOfEachField()) {
    std::vector<std::string>& names = byProfile[{source != profile, source.empty() ? "orphaned" : source}];
    const std::string name = path::covers("labels", field) ? "labels" : field;
    const std::string shown = isGiven(field) ? name : "no " + field;
    if (std::ranges::count(names, shown) == 0) names.push_back(shown);
  }
  std::vector<std::string> parts;
  parts.reserve(byProfile.size());
  for (const auto& [source, names] : byProfile) parts.push_back(source.second + ": " + join(names, ", "));
  return join(parts, "; ");
}

std::set<std::string> Assignment::profiles() const {
  std::set<std::string> names{profile};
  for (const auto& [field, source] : sources) names.insert(source);
  names.erase("");
  return names;
}

Condition Binding::currentCondition() const { return conditions.readyAt(meta.generation); }

const Originals* Binding::originalsOf(std::string_view containerId) const {
  const auto found = std::ranges::find(originals, containerId, &Originals::containerId);
  return found == originals.end() ? nullptr : &*found;
}

std::string bindingName(std::string_view clusterId, std::string_view nodeName) {
  constexpr std::size_t kLongestNodeName = 240;
  const std::string node = nodeName.size() <= kLongestNodeName ? std::string(nodeName) : sha256Hex(nodeName);
  return fmt::format("{}.{}", node, clusterId.substr(0, 8));
}

std::string identityOf(std::string_view containerName, WallTime startedAt, std::string_view machineId) {
  if (machineId.empty()) return "";
  return sha256Hex(fmt::format("{} {} {}", containerName, formatMicroTime(startedAt), machineId)).substr(0, 16);
}

Binding decodeBinding(const Value& object) {
  Binding binding{.meta = decodeMeta(object), .conditions = decodeConditions(object["status"])};
  if (const Result<> body = decodeBindingBody(object, binding); !body) binding.damage = body.error().message;
  return binding;
}

Json encodeAssignment(const Assignment& assignment) {
  Json json{{"clusterID", assignment.clusterId},
            {"nodeName", assignment.nodeName},
            {"size", encodeSize(assignment.size)},
            {"shrinkPolicy", assignment.shrinkPolicy == ShrinkPolicy::Force ? "Force" : "Safe"},
            {"deletionPolicy", assignment.deletionPolicy == DeletionPolicy::Orphan ? "Orphan" : "Restore"}};
  if (!assignment.profile.empty()) json["profile"] = assignment.profile;
  if (!assignment.engineId.empty()) json["engineID"] = assignment.engineId;
  if (assignment.suspend) json["suspend"] = true;
  if (const auto& refusal = assignment.refusal) {
    json["refusal"] = {{"reason", nameOf(refusal->reason)}, {"message", refusal->message}};
  }
  if (assignment.kubeConfig) json["kubeConfig"] = encodeKubeConfigRef(*assignment.kubeConfig);
  if (!assignment.sources.empty()) json["sources"] = assignment.sources;
  if (!assignment.orphaned.empty()) json["orphaned"] = encodeFields(assignment.orphaned);
  if (assignment.forced) json["forced"] = true;
  return json;
}

Json encodeStatus(const BindingStatus& status) {
  Json json = Json::object();
  if (!status.container.empty()) json["container"] = status.container;
  if (!status.identity.empty()) json["identity"] = status.identity;
  if (!status.heldBy.empty()) json["heldBy"] = status.heldBy;
  if (status.applied) json["applied"] = encodeSize(*status.applied);
  return json;
}

Json encodeLimits(const Limits& limits) {
  Json json = Json::object();
  forEachLimit([&](const auto& limit) {
    if (const auto& amount = limit.in(limits)) json[std::string(limit.name)] = amount->text();
  });
  if (limits.cpus) json["cpus"] = limits.cpus->text();
  return json;
}

Json encodeOriginals(const Originals& originals) {
  Json json{{"containerID", originals.containerId}, {"limits", encodeLimits(originals.limits)}};
  for (const auto& [nodeResource, amount] : originals.resources) {
    json["node"][nodeResource.text()] = amount ? amount->text() : "";
  }
  if (!originals.engineId.empty()) json["engineID"] = originals.engineId;
  if (originals.kubeletSynced) json["kubeletSynced"] = true;
  return json;
}

Result<Originals> decodeOriginals(const Value& value) {
  Originals originals{.containerId = value["containerID"].text(),
                      .engineId = value["engineID"].text(),
                      .kubeletSynced = value["kubeletSynced"].isTrue()};
  originals.limits = TRY(decodeLimits(value["limits"]));
  for (const auto& [key, text] : value["node"].textMap()) {
    const auto nodeResource = NodeResource::parse(key);
    if (!nodeResource) return fail(ErrorKind::Invalid, "{} is not a figure of a Node", quote(key));
    std::optional<Quantity>& amount = originals.resources[*nodeResource];
    if (!text.empty()) amount = TRY(Quantity::parse(text));
  }
  return originals;
}

}  // namespace nodefit::api
