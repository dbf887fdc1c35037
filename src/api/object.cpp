#include "nodefit/api/object.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace nodefit::api {

bool Meta::hasFinalizer() const { return std::ranges::count(finalizers, kFinalizer) > 0; }

void Meta::setFinalizer(bool present) {
  std::erase(finalizers, kFinalizer);
  if (present) finalizers.emplace_back(kFinalizer);
}

Meta decodeMeta(const Value& object) {
  const Value meta = object["metadata"];
  return {.name = meta["name"].text(),
          .uid = meta["uid"].text(),
          .resourceVersion = meta["resourceVersion"].text(),
          .generation = meta["generation"].integer(),
          .deletedAt = parseTime(meta["deletionTimestamp"].text()),
          .finalizers = meta["finalizers"].textList()};
}

Meta decodeNamespacedMeta(const Value& object) {
  Meta meta = decodeMeta(object);
  meta.name = joinName(object["metadata"]["namespace"].text(), meta.name);
  return meta;
}

std::string joinName(std::string_view space, std::string_view name) {
  return space.empty() || space == "default" ? std::string(name) : fmt::format("{}/{}", space, name);
}

std::pair<std::string_view, std::string_view> splitName(std::string_view joined) {
  return joined.contains('/') ? cut(joined, '/') : std::pair(std::string_view("default"), joined);
}

Conditions decodeConditions(const Value& status) {
  Conditions conditions{.observedGeneration = status["observedGeneration"].integer(-1)};
  for (const Value& condition : status["conditions"].items()) {
    const std::string type = condition["type"].text();
    conditions.since[type + "=" + condition["status"].text()] = condition["lastTransitionTime"].text();
    if (type == "Ready") conditions.ready = {reasonNamed(condition["reason"].text()), condition["message"].text()};
  }
  return conditions;
}

Json encodeConditions(const Conditions& conditions, WallTime now) {
  const std::int64_t generation = conditions.observedGeneration;
  const Condition& ready = conditions.ready;
  const auto condition = [&](const std::string& type, bool holds) {
    const std::string status = holds ? "True" : "False";
    const auto since = conditions.since.find(type + "=" + status);
    return Json{{"type", type},
                {"status", status},
                {"reason", nameOf(ready.reason)},
                {"message", holds || type == "Ready" ? ready.message : ""},
                {"observedGeneration", generation},
                {"lastTransitionTime", since == conditions.since.end() ? formatTime(now) : since->second}};
  };
  const bool atRest = isReady(ready.reason) || isStalled(ready.reason) || isPaused(ready.reason);
  return {{"observedGeneration", generation},
          {"conditions", Json::array({condition("Ready", isReady(ready.reason)), condition("Reconciling", !atRest),
                                      condition("Stalled", isStalled(ready.reason))})}};
}

}  // namespace nodefit::api
