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

/// An object in the namespace `default` goes by its name, and one in another by "NAMESPACE/NAME".
std::string joinName(std::string_view space, std::string_view name);
std::pair<std::string_view, std::string_view> splitName(std::string_view joined);

struct Meta {
  std::string name;  ///< Of a pool or a Machine, as `joinName` gives it.
  std::string uid;
  std::string resourceVersion;
  std::int64_t generation = 0;
  std::optional<WallTime> deletedAt;
  std::vector<std::string> finalizers;

  [[nodiscard]] bool hasFinalizer() const;
  void setFinalizer(bool present);
};

Meta decodeMeta(const Value& object);
Meta decodeNamespacedMeta(const Value& object);

/// The conditions Ready, Reconciling and Stalled, which all follow from the reason of Ready.
struct Conditions {
  std::int64_t observedGeneration = -1;
  Condition ready;
  StringMap since;  ///< Each stored condition's lastTransitionTime, by "TYPE=STATUS".

  [[nodiscard]] bool say(std::int64_t generation, const Condition& other) const {
    return observedGeneration == generation && ready == other;
  }
  /// Progressing unless they are of this generation.
  [[nodiscard]] Condition readyAt(std::int64_t generation) const {
    return observedGeneration == generation ? ready : Condition{};
  }
  void set(std::int64_t generation, Condition other) {
    observedGeneration = generation;
    ready = std::move(other);
  }
};

Conditions decodeConditions(const Value& status);
/// A status with `observedGeneration` and `conditions`. Those that do not change keep their transition time.
Json encodeConditions(const Conditions& conditions, WallTime now);

}  // namespace nodefit::api
