#include "nodefit/api/object.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace nodefit::api {

bool Meta::hasFinalizer() const { return std::ranges::count(finalizers, kFinalizer) > 0; }

Meta decodeMeta(const Value& object) {
  const Value meta = object["metadata"];
  return {.name = meta["name"].text(),
          .uid = meta["uid"].text(),
          .resourceVersion = meta["resourceVersion"].text(),
          .generation = meta["generation"].integer(),
          .deletedAt = parseTime(meta["deletionTimestamp"].text()),
          .finalizers = meta["finalizers"].textList()};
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

Json encodeConditions(const Conditions& stored, std::int64_t generation, const Condition& ready, WallTime now) {
  const auto condition = [&](const std::string& type, bool holds) {
    const std::string status = holds ? "True" : "False";
    const auto since = stored.since.find(type + "=" + status);
    return Json{{"type", type},
                {"status", status},
                {"reason", nameOf(ready.reason)},
                {"message", holds || type == "Ready" ? ready.message : ""},
                {"observedGeneration", generation},
                {"lastTransitionTime", since == stored.since.end() ? formatTime(now) : since->second}};
  };
  const bool atRest = isReady(ready.reason) || isStalled(ready.reason) || isPaused(ready.reason);
  return {{"observedGeneration", generation},
          {"conditions", Json::array({condition("Ready", isReady(ready.reason)), condition("Reconciling", !atRest),
                                      condition("Stalled", isStalled(ready.reason))})}};
}

Json finalizerPatch(const Meta& meta, bool present) {
  std::vector<std::string> finalizers = meta.finalizers;
  std::erase(finalizers, kFinalizer);
  if (present) finalizers.emplace_back(kFinalizer);
  return {{"metadata", {{"resourceVersion", meta.resourceVersion}, {"finalizers", finalizers}}}};
}

}  // namespace nodefit::api
