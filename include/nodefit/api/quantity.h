#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>

#include "nodefit/error/error.h"

namespace nodefit::api {

/// A Kubernetes resource.Quantity: exact to 10⁻⁹, and compared by value whatever its spelling.
class Quantity {
 public:
  /// The family of suffixes that it is written with: `k`, `Ki` or `e3`.
  enum class Notation : std::uint8_t { Decimal, Binary, Exponent };

  Quantity() = default;
  /// Follows the API server, except that a suffix with no digits, and magnitudes from 10²⁷, are refused.
  static Result<Quantity> parse(std::string_view text);
  static Quantity ofUnits(std::int64_t units, Notation notation = Notation::Decimal);
  static Quantity ofMilli(std::int64_t milli);

  /// Both round away from zero, and saturate.
  [[nodiscard]] std::int64_t units() const;
  [[nodiscard]] std::int64_t milli() const;
  [[nodiscard]] bool isWhole() const;
  /// The canonical spelling.
  [[nodiscard]] std::string text() const;

  /// The result has the notation of the left side, unless that is zero.
  Quantity operator+(const Quantity& other) const;
  Quantity operator-(const Quantity& other) const;
  bool operator==(const Quantity& other) const { return nanos_ == other.nanos_; }
  std::strong_ordering operator<=>(const Quantity& other) const { return nanos_ <=> other.nanos_; }

 private:
  Quantity(__int128 nanos, Notation notation) : nanos_(nanos), notation_(notation) {}

  __int128 nanos_ = 0;
  Notation notation_ = Notation::Decimal;
};

using ResourceList = std::map<std::string, Quantity, std::less<>>;

/// Zero where the list lacks the resource.
Quantity amountOf(const ResourceList& list, std::string_view resource);
void addTo(ResourceList& sum, const ResourceList& more);

}  // namespace nodefit::api
