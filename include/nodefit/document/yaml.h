#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "nodefit/document/value.h"

namespace nodefit {

inline constexpr std::size_t kMaxYamlDepth = 32;
/// Counted over a whole file, with aliases expanded.
inline constexpr std::size_t kMaxYamlValues = 200'000;
inline constexpr std::size_t kMaxYamlTextBytes = std::size_t{16} << 20;

struct YamlDocument {
  Value root;
  std::map<std::string, int> lines;  ///< By path, such as "spec.items[2].key". The root's path is "".

  /// The line of a path, or of its nearest ancestor in the document.
  [[nodiscard]] int lineOf(std::string path) const;
};

/// kubectl refuses a repeated key in an object that it sends, and takes the last in a kubeconfig.
enum class RepeatedKeys : std::uint8_t { Refused, LastWins };

/// Reads YAML or JSON with the scalar types that kubectl gives it, and skips empty documents.
/// Errors read "SOURCE:LINE: cause".
Result<std::vector<YamlDocument>> parseYaml(const std::string& text, std::string_view source,
                                            RepeatedKeys repeatedKeys = RepeatedKeys::Refused);

/// Visits the `items` of each list in a text, and each document that is no list. It holds one item at a time, so the
/// limits on values and text are for each item.
Result<> visitListItems(const std::string& text, std::string_view source,
                        const std::function<void(const Value&)>& visit);

/// One document in block style, which reads back as the same tree.
std::string toYaml(const Json& tree);

}  // namespace nodefit
