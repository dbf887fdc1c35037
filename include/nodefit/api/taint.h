#pragma once

#include <compare>
#include <string>
#include <vector>

#include "nodefit/document/value.h"

namespace nodefit::api {

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::string timeAdded;  ///< Only a Node's own has it.

  /// Such as "dedicated=db:NoSchedule".
  [[nodiscard]] std::string text() const;
  /// A Node has at most one taint with this.
  [[nodiscard]] std::string identity() const { return key + ":" + effect; }
  auto operator<=>(const Taint&) const = default;
};

using Taints = std::vector<Taint>;

Taints decodeTaints(const Value& list);
Json encodeTaints(const Taints& taints);

/// One that lasts. A toleration with tolerationSeconds only puts an eviction off.
struct Toleration {
  std::string key;  ///< Empty: any, and likewise the effect.
  std::string effect;
  bool anyValue = false;
  std::string value;

  [[nodiscard]] bool tolerates(const Taint& taint) const;
};

std::vector<Toleration> decodeTolerations(const Value& list);

}  // namespace nodefit::api
