#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nodefit/error/error.h"

namespace nodefit {

using Json = nlohmann::json;
using StringMap = std::map<std::string, std::string, std::less<>>;

/// A read-only view into a JSON tree, which it keeps alive. Cheap to copy, and it never throws: whatever is missing,
/// null or of another type reads as empty, so `value["a"]["b"].text()` is always safe.
class Value {
 public:
  enum class Type : std::uint8_t { Absent, Boolean, Integer, Fraction, Text, List, Object };

  Value() = default;
  explicit Value(Json tree);
  static Result<Value> parse(std::string_view text);

  [[nodiscard]] Type type() const;
  explicit operator bool() const { return type() != Type::Absent; }
  Value operator[](std::string_view key) const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::int64_t integer(std::int64_t fallback = 0) const;
  [[nodiscard]] bool isTrue() const;
  [[nodiscard]] std::vector<Value> items() const;
  [[nodiscard]] std::vector<std::pair<std::string, Value>> members() const;
  [[nodiscard]] std::vector<std::string> textList() const;
  [[nodiscard]] StringMap textMap() const;
  /// A string as it is, or a number or boolean as JSON writes it.
  [[nodiscard]] std::string scalar() const;
  [[nodiscard]] const Json& json() const;

 private:
  explicit Value(std::shared_ptr<const Json> node) : node_(std::move(node)) {}
  [[nodiscard]] Value child(const Json& node) const { return Value(std::shared_ptr<const Json>(node_, &node)); }

  std::shared_ptr<const Json> node_;
};

/// Compact JSON, or indented when `indent` is not negative. Bytes that are not UTF-8 are replaced.
std::string serialize(const Json& tree, int indent = -1);

/// The JSON merge patch (RFC 7386) that turns `from` into `to`.
Json mergePatchBetween(const Json& from, const Json& to);

}  // namespace nodefit
