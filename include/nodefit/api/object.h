#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nodefit/api/reason.h"
#include "nodefit/document/text.h"
#include "nodefit/document/value.h"

namespace nodefit::api {

inline constexpr std::string_view kApiVersion = "nodefit.dev/v1alpha1";
inline constexpr std::string_view kFinalizer = "nodefit.dev/restore";

struct Meta {
  std::string name;
  std::string uid;
  std::string resourceVersion;
  std::int64_t generation = 0;
  std::optional<WallTime> deletedAt;
  std::vector<std::string> finalizers;

  [[nodiscard]] bool hasFinalizer() const;
};

Meta decodeMeta(const Value& object);

/// The conditions Ready, Reconciling and Stalled, which all follow from the reason of Ready.
struct Conditions {
  std::int64_t observedGeneration = -1;
  Condition ready;
  StringMap since;  ///< Each stored condition's lastTransitionTime, by "TYPE=STATUS".

  [[nodiscard]] bool say(std::int64_t generation, const Condition& other) const {
    return observedGeneration == generation && ready == other;
  }
};

Conditions decodeConditions(const Value& status);
/// A status with `observedGeneration` and `conditions`. Those that do not change keep their transition time.
Json encodeConditions(const Conditions& stored, std::int64_t generation, const Condition& ready, WallTime now);

/// A merge patch that adds or removes our finalizer, and applies only to the version of the object in `meta`.
Json finalizerPatch(const Meta& meta, bool present);

}  // namespace nodefit::api
