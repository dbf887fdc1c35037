#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "nodefit/api/quantity.h"

namespace nodefit::api {

/// A whole number of one unit, or no limit at all, which is larger than any number.
template <class Unit>
struct Amount {
  std::int64_t value = 0;

  static constexpr Amount unlimited() { return {std::numeric_limits<std::int64_t>::max()}; }
  static Amount of(const Quantity& quantity) { return {Unit::count(quantity)}; }

  [[nodiscard]] constexpr bool isUnlimited() const { return *this == unlimited(); }
  [[nodiscard]] Quantity quantity() const { return Unit::quantity(value); }
  [[nodiscard]] std::string text() const { return isUnlimited() ? "unlimited" : Unit::text(value); }
  auto operator<=>(const Amount&) const = default;
};

struct MilliCpuUnit {
  static std::int64_t count(const Quantity& quantity) { return quantity.milli(); }
  static Quantity quantity(std::int64_t count) { return Quantity::ofMilli(count); }
  static std::string text(std::int64_t count) { return quantity(count).text(); }
};

struct ByteUnit {
  static std::int64_t count(const Quantity& quantity) { return quantity.units(); }
  /// Picks the notation that gives back what a person wrote: 2Gi, or 1500M.
  static Quantity quantity(std::int64_t count) {
    const bool decimal = count % 1'000'000 == 0 && count % (1 << 20) != 0;
    return Quantity::ofUnits(count, decimal ? Quantity::Notation::Decimal : Quantity::Notation::Binary);
  }
  static std::string text(std::int64_t count) { return quantity(count).text(); }
};

struct ProcessUnit {
  static std::int64_t count(const Quantity& quantity) { return quantity.units(); }
  static Quantity quantity(std::int64_t count) { return Quantity::ofUnits(count); }
  static std::string text(std::int64_t count) { return std::to_string(count); }
};

struct BitRateUnit {
  static std::int64_t count(const Quantity& quantity) { return quantity.units(); }
  static Quantity quantity(std::int64_t count) { return Quantity::ofUnits(count, Quantity::Notation::Decimal); }
  static std::string text(std::int64_t count) { return quantity(count).text(); }
};

using MilliCpu = Amount<MilliCpuUnit>;
using Bytes = Amount<ByteUnit>;
using Processes = Amount<ProcessUnit>;
using BitRate = Amount<BitRateUnit>;  ///< Bits a second.

constexpr Bytes mebibytes(std::int64_t count) { return {count << 20}; }
/// As /proc/meminfo counts.
constexpr Bytes inWholeKibibytes(Bytes bytes) { return {bytes.value / 1024 * 1024}; }
constexpr MilliCpu wholeCpus(std::size_t count) { return {static_cast<std::int64_t>(count) * 1000}; }

/// Engines and cgroups spell "no limit" as 0, -1 or a huge number.
constexpr Bytes bytesOrUnlimited(std::int64_t bytes) {
  return bytes <= 0 || bytes >= (std::int64_t{1} << 60) ? Bytes::unlimited() : Bytes{bytes};
}

/// What somebody meant who gave a node this many bytes: nobody means 4Mi, or 512Gi.
inline const char* likelyUnitOf(const Quantity& number) { return number.units() <= 64 ? "Gi" : "Mi"; }

/// Exact where that is short, and otherwise such as "23.5Gi".
std::string roughly(Bytes bytes);
std::string roughly(BitRate rate);
std::string roughly(const auto& amount) { return amount.text(); }

}  // namespace nodefit::api
