#include "nodefit/api/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>

#include "nodefit/document/text.h"

namespace nodefit::api {
namespace {

constexpr __int128 kNanosPerUnit = 1'000'000'000;
constexpr std::int64_t kLargestInteger = std::numeric_limits<std::int64_t>::max();
constexpr int kMostNanoDigits = 36;
constexpr std::array<std::string_view, 10> kDecimalSuffixes{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> kBinarySuffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

struct Scale {
  Quantity::Notation notation;
  std::int64_t powerOfTen = 0;
  std::int64_t powerOf1024 = 0;
};

std::optional<Scale> scaleOf(std::string_view suffix) {
  using enum Quantity::Notation;
  if (const auto* found = std::ranges::find(kDecimalSuffixes, suffix); found != kDecimalSuffixes.end()) {
    return Scale{.notation = Decimal, .powerOfTen = (3 * (found - kDecimalSuffixes.begin())) - 9};
  }
  if (const auto* found = std::ranges::find(kBinarySuffixes, suffix); found != kBinarySuffixes.end()) {
    return Scale{.notation = Binary, .powerOf1024 = found - kBinarySuffixes.begin()};
  }
  if (!suffix.starts_with('e') && !suffix.starts_with('E')) return std::nullopt;
  const auto exponent = toInteger(suffix.substr(suffix.starts_with("e+") || suffix.starts_with("E+") ? 2 : 1));
  if (!exponent || suffix.contains("+-")) return std::nullopt;
  return Scale{.notation = Exponent, .powerOfTen = std::clamp<std::int64_t>(*exponent, -999, 999)};
}

void multiplyBy1024(std::string& digits) {
  int carry = 0;
  for (char& digit : std::views::reverse(digits)) {
    carry += (digit - '0') * 1024;
    digit = static_cast<char>('0' + (carry % 10));
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

/// digits × 10^shift, rounded up. Empty if that is too large.
std::optional<__int128> shiftDigits(std::string_view digits, std::int64_t shift) {
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  if (digits.empty()) return 0;
  const std::int64_t length = std::ssize(digits) + shift;
  if (length > kMostNanoDigits) return std::nullopt;
  __int128 value = 0;
  for (std::int64_t i = 0; i < length; ++i) value = (value * 10) + (i < std::ssize(digits) ? digits[i] - '0' : 0);
  const bool remainder = digits.find_first_not_of('0', std::max<std::int64_t>(length, 0)) != std::string_view::npos;
  return value + (remainder ? 1 : 0);
}

std::int64_t divideAwayFromZero(__int128 value, __int128 divisor) {
  const __int128 quotient = (value + (value < 0 ? 1 - divisor : divisor - 1)) / divisor;
  return static_cast<std::int64_t>(std::clamp<__int128>(quotient, -kLargestInteger, kLargestInteger));
}

}  // namespace

Result<Quantity> Quantity::parse(std::string_view text) {
  const auto malformed = [text] { return fail(ErrorKind::Invalid, "{} is not a quantity", quote(text)); };
  constexpr std::size_t kLongest = 128;
  const std::string_view magnitude = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const std::string_view number = magnitude.substr(0, magnitude.find_first_not_of("0123456789."));
  const auto [whole, fraction] = cut(number, '.');
  const std::optional<Scale> scale = scaleOf(magnitude.substr(number.size()));
  std::string digits = std::string(whole) + std::string(fraction);
  if (!scale || digits.empty() || fraction.contains('.') || text.size() > kLongest) return malformed();

  for (std::int64_t i = 0; i < scale->powerOf1024; ++i) multiplyBy1024(digits);
  std::optional<__int128> nanos = shiftDigits(digits, 9 + scale->powerOfTen - std::ssize(fraction));
  if (scale->notation == Notation::Binary) {
    constexpr __int128 kCap = kLargestInteger * kNanosPerUnit;
    nanos = std::min(nanos.value_or(kCap), kCap);
  }
  if (!nanos) return fail(ErrorKind::Invalid, "{} is too large", quote(text));
  return Quantity(text.starts_with('-') ? -*nanos : *nanos, scale->notation);
}

Quantity Quantity::ofUnits(std::int64_t units, Notation notation) { return {units * kNanosPerUnit, notation}; }
Quantity Quantity::ofMilli(std::int64_t milli) { return {milli * (kNanosPerUnit / 1000), Notation::Decimal}; }
std::int64_t Quantity::units() const { return divideAwayFromZero(nanos_, kNanosPerUnit); }
std::int64_t Quantity::milli() const { return divideAwayFromZero(nanos_, kNanosPerUnit / 1000); }
bool Quantity::isWhole() const { return nanos_ % kNanosPerUnit == 0; }

std::string Quantity::text() const {
  if (nanos_ == 0) return "0";
  const bool binary = notation_ == Notation::Binary && isWhole() && std::abs(units()) >= 1024;
  const int base = binary ? 1024 : 1000;
  const std::size_t lastStep = binary ? kBinarySuffixes.size() - 1 : kDecimalSuffixes.size() - 1;
  __int128 mantissa = binary ? nanos_ / kNanosPerUnit : nanos_;
  std::size_t step = 0;
  for (; mantissa % base == 0 && (step < lastStep || notation_ == Notation::Exponent); ++step) mantissa /= base;
  if (binary) return fmt::format("{}{}", mantissa, kBinarySuffixes.at(step));
  if (notation_ != Notation::Exponent) return fmt::format("{}{}", mantissa, kDecimalSuffixes.at(step));
  const int exponent = (3 * static_cast<int>(step)) - 9;
  return exponent == 0 ? fmt::format("{}", mantissa) : fmt::format("{}e{}", mantissa, exponent);
}

Quantity Quantity::operator+(const Quantity& other) const {
  constexpr __int128 kBound = __int128{1} << 125;  // Two values within it cannot overflow.
  return {std::clamp(nanos_ + other.nanos_, -kBound, kBound), nanos_ == 0 ? other.notation_ : notation_};
}

Quantity Quantity::operator-(const Quantity& other) const { return *this + Quantity(-other.nanos_, other.notation_); }

Quantity amountOf(const ResourceList& list, std::string_view resource) {
  const auto found = list.find(resource);
  return found == list.end() ? Quantity() : found->second;
}

void addTo(ResourceList& sum, const ResourceList& more) {
  for (const auto& [name, amount] : more) sum[name] = sum[name] + amount;
}

}  // namespace nodefit::api
