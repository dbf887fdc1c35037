#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nodefit/document/value.h"

namespace nodefit::api {

/// A Kubernetes label selector. With no requirement it selects everything.
struct Selector {
  enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist };
  struct Requirement {
    std::string key;
    Operator op = Operator::In;
    std::vector<std::string> values;

    bool operator==(const Requirement&) const = default;
  };

  std::vector<Requirement> requirements;

  /// Selects what has all these labels.
  static Selector of(const StringMap& labels);

  [[nodiscard]] bool matches(const StringMap& labels) const;
  bool operator==(const Selector&) const = default;
};

bool isDnsSubdomain(std::string_view text);
/// The syntax of label keys and resource names: an optional DNS prefix and a slash, then a name.
bool isQualifiedName(std::string_view text);
bool isLabelValue(std::string_view text);

}  // namespace nodefit::api
