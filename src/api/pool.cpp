#include "nodefit/api/pool.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "field_reader.h"
#include "nodefit/api/node.h"

namespace nodefit::api {
namespace {

/// A kubelet does not start if it is told to register with any other label of Kubernetes's own.
bool kubeletMayRegister(std::string_view key) {
  const std::string domain = "." + std::string(key.contains('/') ? cut(key, '/').first : "");
  if (!domain.ends_with(".kubernetes.io") && !domain.ends_with(".k8s.io")) return true;
  const bool isTopology = key == "topology.kubernetes.io/zone" || key == "topology.kubernetes.io/region";
  return isTopology || domain.ends_with(".node.kubernetes.io") || domain.ends_with(".kubelet.kubernetes.io");
}

StringMap readNodeLabels(const Field& field) {
  StringMap labels;
  for (const auto& [key, value] : field.members(64)) {
    if (!isQualifiedName(key)) {
      value.reject(fmt::format("{} is not {}", quote(key), kLabelKeyRule));
    } else if (!kubeletMayRegister(key)) {
      value.reject(fmt::format("a kubelet may not register with {}; put it under labels in a profile", quote(key)));
    }
    labels[key] = value.text(isLabelValue, kLabelValueRule).value_or("");
  }
  return labels;
}

std::optional<ReplicaBounds> readBounds(const Field& field) {
  if (!field.isObjectOf({"min", "max"})) return std::nullopt;
  const std::int64_t least = field["min"].integer(0, kMostReplicas).value_or(0);
  const std::optional<std::int64_t> most = field["max"].required("give the most workers").integer(1, kMostReplicas);
  if (most && least > *most) field["min"].reject(fmt::format("{} is above max, which is {}; lower it", least, *most));
  return ReplicaBounds{least, std::max(least, most.value_or(0))};
}

PoolSpec readPoolSpec(const Field& field) {
  PoolSpec spec;
  if (!field.isObjectOf({"replicas", "autoscaling", "nodeLabels", "volumePolicy", "selector", "template"})) return spec;
  spec.replicas = field["replicas"].integer(0, kMostReplicas).value_or(0);
  spec.autoscaling = readBounds(field["autoscaling"]);
  spec.nodeLabels = readNodeLabels(field["nodeLabels"]);
  spec.volumePolicy = static_cast<VolumePolicy>(field["volumePolicy"].choice({"Retain", "Delete"}).value_or(0));
  return spec;
}

StringMap defaultNodeLabels(std::string_view poolName) {
  return {{kPoolLabel, std::string(splitName(poolName).second)}};
}

}  // namespace

std::int64_t PoolSpec::wantedReplicas() const {
  return autoscaling ? std::clamp(replicas, autoscaling->min, autoscaling->max) : replicas;
}

std::string PoolSpec::text() const {
  if (!autoscaling) return counted(replicas, "worker");
  return fmt::format("{} to {}", autoscaling->min, counted(autoscaling->max, "worker"));
}

bool isAutoscalerAnnotation(std::string_view key) {
  return key.starts_with(kBoundsPrefix) || key.starts_with(kTemplatePrefix);
}

bool isPoolName(std::string_view text) { return isDnsSubdomain(text) && text.size() <= 63 && !text.contains('.'); }

Pool decodePool(const Value& object) {
  const Value status = object["status"];
  Pool pool{
      .meta = decodeNamespacedMeta(object),
      .conditions = decodeConditions(status),
      .status = {status["replicas"].integer(), status["readyReplicas"].integer(), decodeResources(status["capacity"])},
      .autoscalerAnnotations = object["metadata"]["annotations"].textMap(),
      .hasSelector = static_cast<bool>(object["spec"]["selector"]),
      .object = object};
  std::erase_if(pool.autoscalerAnnotations, [](const auto& entry) { return !isAutoscalerAnnotation(entry.first); });

  const Field root(object, "", pool.problems);
  if (!root.isObjectOf({"apiVersion", "kind", "metadata", "spec", "status"})) return pool;
  checkEnvelope(root, kPoolKind, isPoolName, kPoolNameRule);
  std::ignore = root["metadata"]["namespace"].text(isPoolName, "a namespace; use lower-case letters, digits and '-'");
  pool.spec = readPoolSpec(root["spec"].required("add a spec with replicas or autoscaling"));
  if (pool.spec.nodeLabels.empty()) pool.spec.nodeLabels = defaultNodeLabels(pool.meta.name);
  return pool;
}

Value encodePool(const std::string& name, const PoolSpec& spec, const StringMap& labels) {
  Json json;
  if (spec.autoscaling) {
    json["autoscaling"] = {{"min", spec.autoscaling->min}, {"max", spec.autoscaling->max}};
  } else {
    json["replicas"] = spec.replicas;
  }
  if (!spec.nodeLabels.empty() && spec.nodeLabels != defaultNodeLabels(name)) json["nodeLabels"] = spec.nodeLabels;
  if (spec.volumePolicy == VolumePolicy::Delete) json["volumePolicy"] = "Delete";
  const auto [space, shortName] = splitName(name);
  Json meta{{"name", shortName}, {"namespace", space}};
  if (!labels.empty()) meta["labels"] = labels;
  return Value(Json{{"apiVersion", kApiVersion}, {"kind", kPoolKind}, {"metadata", meta}, {"spec", json}});
}

}  // namespace nodefit::api
