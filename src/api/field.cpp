#include "field.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace nodefit::api {
namespace {

constexpr std::size_t kLongestQuantity = 32;

char upper(char c) { return static_cast<char>(std::toupper(static_cast<unsigned char>(c))); }

/// Levenshtein distance, ignoring case.
std::size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (upper(letter) == upper(to[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, replaced}));
    }
  }
  return row.back();
}

std::pair<std::string_view, std::string_view> numberAndUnit(std::string_view text) {
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  return {number, text.substr(number.size())};
}

/// The quantity that somebody who wrote "2g", "2 GB" or "512m" meant.
std::string adviseOnBytes(std::string_view text) {
  const auto [number, unit] = numberAndUnit(trim(text));
  const std::string_view letters = trim(unit);
  if (number.empty() || letters.empty() || !std::string_view("KMGTP").contains(upper(letters.front()))) {
    return "write a size such as 512Mi or 2Gi";
  }
  return fmt::format("write {}{}i", number, upper(letters.front()));
}

}  // namespace

std::string suggest(std::string_view typed, Field::Names known) {
  typed = typed.substr(0, 64);
  const auto distance = [typed](std::string_view name) { return editDistance(typed, name); };
  const std::string_view nearest = std::ranges::min(known, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, nearest.size() / 3)) {
    return fmt::format("did you mean {}?", nearest);
  }
  return "use one of " + join(std::vector<std::string>(known.begin(), known.end()), ", ");
}

Field Field::operator[](std::string_view key) const {
  return {value_[key], fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key), *problems_};
}

Field Field::required(std::string_view advice) const {
  if (!value_) reject(fmt::format("is required; {}", advice));
  return *this;
}

bool Field::is(Value::Type type, std::string_view what) const {
  if (value_.type() == type) return true;
  if (!value_) return false;
  const std::string scalar = value_.scalar();
  if (value_.type() == Value::Type::Text) {
    const bool onlyQuoted = type == Value::Type::Integer
                                ? toInteger(scalar).has_value()
                                : type == Value::Type::Boolean && (scalar == "true" || scalar == "false");
    reject(fmt::format("{} is text, but must be {}{}", quote(scalar), what, onlyQuoted ? "; remove the quotes" : ""));
  } else if (scalar.empty()) {
    reject(fmt::format("must be {}; check the indentation and dashes", what));
  } else {
    reject(fmt::format("{} must be {}{}", scalar, what, type == Value::Type::Text ? "; put it in quotes" : ""));
  }
  return false;
}

bool Field::isObjectOf(Names known) const {
  if (!is(Value::Type::Object, "a mapping")) return false;
  for (const auto& [key, member] : value_.members()) {
    if (std::ranges::count(known, key) == 0) {
      (*this)[key].reject(fmt::format("unknown field {}; {}", quote(key), suggest(key, known)));
    }
  }
  return true;
}

std::vector<std::pair<std::string, Field>> Field::members(std::size_t most) const {
  std::vector<std::pair<std::string, Field>> fields;
  if (!is(Value::Type::Object, "a mapping")) return fields;
  for (const auto& [key, member] : value_.members()) {
    if (member) fields.emplace_back(key, (*this)[key]);
  }
  if (fields.size() > most) reject(fmt::format("has {} entries; use at most {}", fields.size(), most));
  return fields;
}

std::vector<Field> Field::items(std::size_t most) const {
  std::vector<Field> fields;
  if (!is(Value::Type::List, "a list")) return fields;
  for (const Value& item : value_.items()) {
    fields.push_back(
        Field(item, fmt::format("{}[{}]", path_, fields.size()), *problems_).required("remove the empty entry"));
  }
  if (fields.size() > most) reject(fmt::format("has {} entries; use at most {}", fields.size(), most));
  return fields;
}

std::optional<std::string> Field::text() const {
  return is(Value::Type::Text, "text") ? std::optional(value_.text()) : std::nullopt;
}

std::optional<std::string> Field::text(bool (*isValid)(std::string_view), std::string_view what) const {
  std::optional<std::string> typed = text();
  if (!typed || isValid(*typed)) return typed;
  reject(fmt::format("{} is not {}", quote(*typed), what));
  return std::nullopt;
}

std::optional<std::size_t> Field::choice(Names choices) const {
  const auto typed = text();
  if (!typed) return std::nullopt;
  if (const auto* found = std::ranges::find(choices, *typed); found != choices.end()) return found - choices.begin();
  reject(fmt::format("{} is not allowed; {}", quote(*typed), suggest(*typed, choices)));
  return std::nullopt;
}

std::optional<std::int64_t> Field::integer(std::int64_t least, std::int64_t most) const {
  if (!is(Value::Type::Integer, "a whole number")) return std::nullopt;
  if (value_.integer() >= least && value_.integer() <= most) return value_.integer();
  reject(fmt::format("{} is out of range; use {} to {}", value_.scalar(), least, most));
  return std::nullopt;
}

bool Field::flag() const { return is(Value::Type::Boolean, "true or false") && value_.isTrue(); }

std::optional<std::string> Field::quantityText() const {
  if (value_.type() == Value::Type::Fraction) {
    reject(fmt::format("the API server takes no bare fraction; write \"{}\", in quotes", value_.scalar()));
    return std::nullopt;
  }
  if (value_.type() != Value::Type::Integer && !is(Value::Type::Text, "a quantity")) return std::nullopt;
  if (value_.scalar().size() <= kLongestQuantity) return value_.scalar();
  reject(fmt::format("{} is too long; use at most {} characters", quote(value_.scalar()), kLongestQuantity));
  return std::nullopt;
}

std::optional<Quantity> Field::within(const Quantity& given, const Quantity& least, const Quantity& most,
                                      std::string_view advice) const {
  if (given >= least && given <= most) return given;
  reject(fmt::format("{} is out of range; use {} to {}{}", value_.scalar(), least.text(), most.text(), advice));
  return std::nullopt;
}

std::optional<MilliCpu> Field::amount(MilliCpu least) const {
  const auto typed = quantityText();
  if (!typed) return std::nullopt;
  const auto [number, unit] = numberAndUnit(*typed);
  const auto parsed = Quantity::parse(*typed);
  if (!parsed || !(unit.empty() || unit == "m")) {
    const bool meantMilli =
        !number.empty() && trim(unit).size() <= 2 && unit.find_first_of("mM") != std::string_view::npos;
    reject(fmt::format("{} is not an amount of CPU; write {}", quote(*typed),
                       meantMilli ? fmt::format("{}m", number) : "cores or millicores, such as 2 or 1500m"));
    return std::nullopt;
  }
  const auto checked = within(*parsed, least.quantity(), wholeCpus(100'000).quantity());
  return checked ? std::optional(MilliCpu::of(*checked)) : std::nullopt;
}

std::optional<Bytes> Field::amount(Bytes least) const {
  const auto typed = quantityText();
  if (!typed) return std::nullopt;
  const auto [number, unit] = numberAndUnit(*typed);
  const auto parsed = Quantity::parse(*typed);
  if (!parsed || (!unit.empty() && !std::string_view("kKMGTP").contains(unit.front()))) {
    const std::string_view fault = unit == "m" ? "means thousandths of a byte" : "is not a Kubernetes size";
    reject(fmt::format("{} {}; {}", quote(*typed), fault, adviseOnBytes(*typed)));
    return std::nullopt;
  }
  const auto checked = within(
      *parsed, least.quantity(), mebibytes(1 << 30).quantity(),
      unit.empty() ? fmt::format(" (a bare number is bytes: did you mean {}{}?)", number, likelyUnitOf(*parsed)) : "");
  return checked ? std::optional(Bytes::of(*checked)) : std::nullopt;
}

std::optional<BitRate> Field::amount(BitRate least) const {
  const auto typed = quantityText();
  if (!typed) return std::nullopt;
  const auto [number, unit] = numberAndUnit(*typed);
  const auto parsed = Quantity::parse(*typed);
  if (!parsed || !(unit.empty() || unit == "k" || unit == "M" || unit == "G")) {
    reject(fmt::format("{} is not a rate; write bits a second, such as 50M or 1G", quote(*typed)));
    return std::nullopt;
  }
  const auto checked = within(*parsed, least.quantity(), BitRate{100'000'000'000}.quantity(),
                              unit.empty() ? fmt::format(" (a bare number is bits: did you mean {}M?)", number) : "");
  return checked ? std::optional(BitRate::of(*checked)) : std::nullopt;
}

std::optional<Processes> Field::amount(Processes least) const {
  const std::string typed = value_.text();
  const bool isQuoted =
      !typed.empty() && typed.find_first_not_of("0123456789") == std::string::npos && typed.size() <= 18;
  const Field number = isQuoted ? Field(Value(Json(toInteger(typed).value_or(0))), path_, *problems_) : *this;
  const auto count = number.integer(least.value, 4'194'304);
  return count ? std::optional(Processes{*count}) : std::nullopt;
}

std::int64_t Field::percentage() const {
  const std::string typed = value_.text();
  const std::int64_t percent = toInteger(typed.substr(0, typed.size() - 1)).value_or(0);
  if (percent >= 1 && percent <= 100 && !typed.starts_with('0')) return percent;
  reject(fmt::format("{} is not a share of the host; write a whole number from 1% to 100%", quote(typed)));
  return 100;
}

std::optional<Quantity> Field::count() const {
  const auto typed = quantityText();
  if (!typed) return std::nullopt;
  const auto [number, unit] = numberAndUnit(*typed);
  const auto parsed = Quantity::parse(*typed);
  if (!parsed || number.contains('.') || (!unit.empty() && !std::string_view("kKMGTP").contains(unit.front()))) {
    reject(fmt::format("{} is not a count; write a whole number, such as 2", quote(*typed)));
    return std::nullopt;
  }
  return within(*parsed, Quantity(), mebibytes(1 << 30).quantity());
}

}  // namespace nodefit::api
