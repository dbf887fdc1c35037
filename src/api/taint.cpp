#include "nodefit/api/taint.h"

#include <nlohmann/json.hpp>

namespace nodefit::api {

std::string Taint::text() const { return fmt::format("{}{}{}:{}", key, value.empty() ? "" : "=", value, effect); }

Taints decodeTaints(const Value& list) {
  Taints taints;
  for (const Value& item : list.items()) {
    taints.push_back({item["key"].text(), item["value"].scalar(), item["effect"].text(), item["timeAdded"].text()});
  }
  return taints;
}

Json encodeTaints(const Taints& taints) {
  Json list = Json::array();
  for (const Taint& taint : taints) {
    Json& item = list.emplace_back(Json{{"key", taint.key}, {"effect", taint.effect}});
    if (!taint.value.empty()) item["value"] = taint.value;
    if (!taint.timeAdded.empty()) item["timeAdded"] = taint.timeAdded;
  }
  return list;
}

bool Toleration::tolerates(const Taint& taint) const {
  const bool hasKey = key.empty() || key == taint.key;
  const bool hasEffect = effect.empty() || effect == taint.effect;
  return hasKey && hasEffect && (anyValue || value == taint.value);
}

std::vector<Toleration> decodeTolerations(const Value& list) {
  std::vector<Toleration> tolerations;
  for (const Value& item : list.items()) {
    if (item["tolerationSeconds"]) continue;
    tolerations.push_back(
        {item["key"].text(), item["effect"].text(), item["operator"].text() == "Exists", item["value"].text()});
  }
  return tolerations;
}

}  // namespace nodefit::api
