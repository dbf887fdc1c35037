#include "nodefit/api/profile.h"

#include <nlohmann/json.hpp>

#include <array>

#include "field_reader.h"

namespace nodefit::api {
namespace {

constexpr std::string_view kNameRule = "a Kubernetes name; use lower-case letters, digits, '-' and '.'";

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
  if (!field.isObjectOf({"nodeSelector", "priority", "mergePolicy", "unset", "limits", "total", "cpuPinning",
                         "reserved", "capacity", "allocatable", "labels", "taints", "kubelet", "podView",
                         "shrinkPolicy", "deletionPolicy", "suspend", "kubeConfig"})) {
    return spec;
  }
  spec.nodeSelector = readSelector(field["nodeSelector"].required("write `nodeSelector: {}` to select every node"));
  spec.priority = field["priority"].integer(INT32_MIN, INT32_MAX).value_or(0);
  if (const auto policy = field["mergePolicy"].choice({"Replace", "Merge"})) {
    spec.mergePolicy = static_cast<MergePolicy>(*policy);
  }
  spec.fields = readFields(field);
  spec.unset = readUnset(field["unset"]);
  spec.suspend = field["suspend"].flag();
  spec.kubeConfig = readKubeConfig(field["kubeConfig"]);
  if (spec.merges()) return spec;

  std::erase_if(spec.fields, [](const auto& named) { return isDefault(named.first, named.second); });
  if (!spec.unset.empty()) {
    field["unset"].reject("only a profile that merges can unset a field; set mergePolicy: Merge");
  }
  for (const std::string_view resource : {kCpu, kMemory}) {
    if (!field["total"][resource] || !field["limits"][resource]) continue;
    field["total"][resource].reject(fmt::format("limits.{} is given too; keep one of the two", resource));
  }
  return spec;
}

/// A size with as many CPUs as the profile's nodes get, where that is known without an engine.
Size withSampleSlice(const Settings& settings) {
  Size size = settings.size;
  if (const std::optional<CpuPinning>& pinning = settings.pinning) {
    size.limits.cpus = pinning->cpusPerNode ? CpuSet::firstN(*pinning->cpusPerNode) : pinning->pool;
  }
  return size;
}

/// What a profile that merges lacks may come from another, so that is checked on each node.
void checkConflicts(const ProfileSpec& spec, std::vector<Problem>& problems) {
  const auto isMisspelt = [&problems](const std::string& field) {
    return std::ranges::count(problems, "spec." + field, &Problem::field) > 0;
  };
  std::vector<FieldConflict> conflicts = conflictsIn(spec.fields);
  std::erase_if(conflicts, [&](const FieldConflict& conflict) {
    const bool mayBeGiven = spec.merges() || std::ranges::any_of(conflict.others, isMisspelt);
    return conflict.kind == FieldConflict::Kind::LacksOther && mayBeGiven;
  });
  std::ranges::move(checkReservations(withSampleSlice(settingsOf(spec.fields))), std::back_inserter(conflicts));
  for (const FieldConflict& conflict : conflicts) problems.push_back({"spec." + conflict.field, conflict.message});
}

Json encodeSelector(const Selector& selector) {
  constexpr std::array kOperators{"In", "NotIn", "Exists", "DoesNotExist"};
  Json json = Json::object();
  for (const auto& [key, op, values] : selector.requirements) {
    const bool isKeyTaken = json.contains("matchLabels") && json["matchLabels"].contains(key);
    if (op == Selector::Operator::In && values.size() == 1 && !isKeyTaken) {
      json["matchLabels"][key] = values.front();
      continue;
    }
    Json expression{{"key", key}, {"operator", kOperators.at(std::to_underlying(op))}};
    if (!values.empty()) expression["values"] = values;
    json["matchExpressions"].push_back(std::move(expression));
  }
  return json;
}

}  // namespace

std::string ProfileSpec::text() const {
  std::string text = settingsOf(fields).text();
  for (const std::string& field : unset) text += ", no " + field;
  return text;
}

Json encodeKubeConfigRef(const KubeConfigRef& ref) {
  Json json{{"secretRef", {{"namespace", ref.secretNamespace}, {"name", ref.secretName}, {"key", ref.key}}}};
  if (!ref.server.empty()) json["server"] = ref.server;
  return json;
}

Value encodeProfile(const std::string& name, const ProfileSpec& spec, const StringMap& labels) {
  Json json = encodeFields(spec.fields);
  json["nodeSelector"] = encodeSelector(spec.nodeSelector);
  json["priority"] = spec.priority;
  if (spec.mergePolicy) json["mergePolicy"] = spec.merges() ? "Merge" : "Replace";
  if (!spec.unset.empty()) json["unset"] = spec.unset;
  if (spec.suspend) json["suspend"] = true;
  if (spec.kubeConfig) json["kubeConfig"] = encodeKubeConfigRef(*spec.kubeConfig);
  Json meta{{"name", name}};
  if (!labels.empty()) meta["labels"] = labels;
  return Value(Json{{"apiVersion", kApiVersion}, {"kind", kProfileKind}, {"metadata", meta}, {"spec", json}});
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
  Profile profile{.meta = decodeMeta(object), .conditions = decodeConditions(status), .object = object};
  profile.nodes = {status["matchedNodes"].integer(), status["wonNodes"].integer(), status["readyNodes"].integer()};
  const Field root(object, "", profile.problems);
  if (!root.isObjectOf({"apiVersion", "kind", "metadata", "spec", "status"})) return profile;
  checkEnvelope(root, kProfileKind, isDnsSubdomain, kNameRule);
  profile.spec = readSpec(root["spec"].required("add a spec with a nodeSelector"));
  checkConflicts(profile.spec, profile.problems);
  return profile;
}

}  // namespace nodefit::api
