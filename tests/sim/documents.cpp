#include "documents.h"

#include <nlohmann/json.hpp>

namespace nodefit::sim {
namespace {

/// The model's selectors have no operator but In.
Json selectorOf(const api::Selector& selector) {
  Json json = Json::object();
  for (const auto& [key, op, values] : selector.requirements) {
    json["matchExpressions"].push_back({{"key", key}, {"operator", "In"}, {"values", values}});
  }
  return json;
}

Json specOf(const api::ProfileSpec& spec) {
  const Json assigned = api::encodeAssignment(
      {.size = spec.size, .shrinkPolicy = spec.shrinkPolicy, .deletionPolicy = spec.deletionPolicy});
  Json json = assigned["size"];
  json.update({{"nodeSelector", selectorOf(spec.nodeSelector)},
               {"priority", spec.priority},
               {"suspend", spec.suspend},
               {"shrinkPolicy", assigned["shrinkPolicy"]},
               {"deletionPolicy", assigned["deletionPolicy"]}});
  if (spec.size.limits.memory && spec.size.limits.swap == api::Bytes{}) json["limits"].erase("swap");
  if (spec.total.cpu) json["total"]["cpu"] = spec.total.cpu->text();
  if (spec.total.memory) json["total"]["memory"] = spec.total.memory->text();
  if (spec.total.isCeiling) json["total"]["scope"] = "Selected";
  if (spec.pinning && spec.pinning->pool) json["cpuPinning"]["cpus"] = spec.pinning->pool->text();
  if (spec.pinning && spec.pinning->cpusPerNode) json["cpuPinning"]["cpusPerNode"] = *spec.pinning->cpusPerNode;
  return json;
}

}  // namespace

commands::StoredProfiles documentsOf(const Model& model) {
  commands::StoredProfiles documents;
  for (const auto& [name, profile] : model.profiles.objects) {
    Json document{{"apiVersion", api::kApiVersion},
                  {"kind", api::kProfileKind},
                  {"metadata", {{"name", name}}},
                  {"spec", specOf(profile->spec)}};
    if (name.starts_with("set-")) document["metadata"]["labels"][commands::kMadeBy] = "set";
    if (profile->meta.deletedAt) document["metadata"]["deletionTimestamp"] = formatTime(model.wallTime());
    documents[name] = Value(std::move(document));
    require(api::decodeProfile(documents[name]).spec == profile->spec, "the model misspells {}", profile->spec.text());
  }
  return documents;
}

}  // namespace nodefit::sim
