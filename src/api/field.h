#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nodefit/api/profile.h"

namespace nodefit::api {

/// One field of a document that a person wrote. A reader returns nothing for a field that is absent or wrong, and
/// records what is wrong, so that one pass finds every mistake.
class Field {
 public:
  using Names = std::initializer_list<std::string_view>;

  Field(Value value, std::string path, std::vector<Problem>& problems)
      : value_(std::move(value)), path_(std::move(path)), problems_(&problems) {}

  explicit operator bool() const { return static_cast<bool>(value_); }
  Field operator[](std::string_view key) const;
  void reject(std::string message) const { problems_->push_back({path_, std::move(message)}); }
  /// Rejects an absent field with `advice`.
  [[nodiscard]] Field required(std::string_view advice) const;

  /// Whether this is an object. Rejects its keys that are not `known`.
  bool isObjectOf(Names known) const;
  [[nodiscard]] std::vector<std::pair<std::string, Field>> members(std::size_t most) const;
  [[nodiscard]] std::vector<Field> items(std::size_t most) const;
  [[nodiscard]] std::optional<std::string> text() const;
  /// Text that `isValid` accepts; otherwise the message says that it is not `what`.
  [[nodiscard]] std::optional<std::string> text(bool (*isValid)(std::string_view), std::string_view what) const;
  /// The position of the text among `choices`.
  [[nodiscard]] std::optional<std::size_t> choice(Names choices) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::optional<MilliCpu> amount(MilliCpu least) const;
  [[nodiscard]] std::optional<Bytes> amount(Bytes least) const;
  [[nodiscard]] std::optional<Processes> amount(Processes least) const;
  [[nodiscard]] std::optional<BitRate> amount(BitRate least) const;
  /// Whether it is this word, in any case.
  [[nodiscard]] bool isWord(std::string_view word) const { return lowerCase(value_.text()) == lowerCase(word); }
  [[nodiscard]] bool isPercentage() const { return value_.text().ends_with('%'); }
  [[nodiscard]] std::int64_t percentage() const;
  /// A whole number of things, which may be written as a quantity.
  [[nodiscard]] std::optional<Quantity> count() const;

 private:
  [[nodiscard]] bool is(Value::Type type, std::string_view what) const;
  [[nodiscard]] std::optional<std::string> quantityText() const;
  [[nodiscard]] std::optional<Quantity> within(const Quantity& given, const Quantity& least, const Quantity& most,
                                               std::string_view advice = "") const;

  Value value_;
  std::string path_;
  std::vector<Problem>* problems_;
};

/// "did you mean X?" for a near miss, and otherwise the list of what is allowed.
std::string suggest(std::string_view typed, Field::Names known);

}  // namespace nodefit::api
