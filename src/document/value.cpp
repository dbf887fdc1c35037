#include "nodefit/document/value.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

namespace nodefit {

Value::Value(Json tree) : node_(std::make_shared<const Json>(std::move(tree))) {}

Result<Value> Value::parse(std::string_view text) {
  Json tree = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  // The parser's own message quotes the input, which can hold secrets.
  if (tree.is_discarded()) return fail(ErrorKind::Unavailable, "got {} bytes that are not JSON", text.size());
  return Value(std::move(tree));
}

Value::Type Value::type() const {
  switch (json().type()) {
    case Json::value_t::boolean: return Type::Boolean;
    case Json::value_t::number_integer:
    case Json::value_t::number_unsigned: return Type::Integer;
    case Json::value_t::number_float: return Type::Fraction;
    case Json::value_t::string: return Type::Text;
    case Json::value_t::array: return Type::List;
    case Json::value_t::object: return Type::Object;
    default: return Type::Absent;
  }
}

Value Value::operator[](std::string_view key) const {
  const auto found = json().find(key);
  return found == json().end() ? Value() : child(*found);
}

std::string Value::text() const { return json().is_string() ? json().get<std::string>() : std::string(); }

std::int64_t Value::integer(std::int64_t fallback) const {
  constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();
  if (json().is_number_unsigned()) return static_cast<std::int64_t>(std::min(json().get<std::uint64_t>(), kLargest));
  return json().is_number_integer() ? json().get<std::int64_t>() : fallback;
}

bool Value::isTrue() const { return json().is_boolean() && json().get<bool>(); }

std::vector<Value> Value::items() const {
  std::vector<Value> result;
  if (!json().is_array()) return result;
  for (const Json& item : json()) result.push_back(child(item));
  return result;
}

std::vector<std::pair<std::string, Value>> Value::members() const {
  std::vector<std::pair<std::string, Value>> result;
  if (!json().is_object()) return result;
  for (const auto& [key, member] : json().get_ref<const Json::object_t&>()) result.emplace_back(key, child(member));
  return result;
}

std::vector<std::string> Value::textList() const {
  std::vector<std::string> result;
  for (const Value& item : items()) result.push_back(item.text());
  return result;
}

StringMap Value::textMap() const {
  StringMap result;
  for (const auto& [key, member] : members()) result.emplace(key, member.text());
  return result;
}

std::string Value::scalar() const { return json().is_number() || json().is_boolean() ? json().dump() : text(); }

const Json& Value::json() const {
  static const Json kNull;
  return node_ ? *node_ : kNull;
}

std::string serialize(const Json& tree, int indent) {
  return tree.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Json mergePatchBetween(const Json& from, const Json& to) {
  if (!from.is_object() || !to.is_object()) return to;
  Json patch = to;
  for (const auto& [key, old] : from.get_ref<const Json::object_t&>()) {
    patch[key] = to.contains(key) ? mergePatchBetween(old, to[key]) : Json();
  }
  return patch;
}

}  // namespace nodefit
