#include "yaml_text.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "nodefit/document/yaml.h"

namespace nodefit {
namespace {

/// Files that were joined keep the mark that each began with.
void dropLaterByteOrderMarks(std::string& text) {
  constexpr std::string_view kMarkedLine = "\n\xef\xbb\xbf";
  std::string kept;
  std::size_t from = 0;
  for (auto at = text.find(kMarkedLine); at != std::string::npos; at = text.find(kMarkedLine, from)) {
    kept.append(text, from, at + 1 - from);
    from = at + kMarkedLine.size();
  }
  text = kept.append(text, from);
}

/// JSON spells a character above U+FFFF as two escapes, which YAML refuses. The JSON library joins them.
void joinSurrogatePairs(std::string& text) {
  constexpr std::size_t kPair = 12;
  const auto first = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first == std::string::npos || text[first] != '{') return;
  std::string joined;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = text[at] == '\\' ? 2 : 1;
    const bool mayBePair = text.compare(at, 3, "\\ud") == 0 || text.compare(at, 3, "\\uD") == 0;
    const Json pair = mayBePair ? Json::parse('"' + text.substr(at, kPair) + '"', nullptr, false) : Json();
    const bool isPair = pair.is_string() && pair.get_ref<const std::string&>().size() == 4;
    joined += isPair ? pair.get<std::string>() : text.substr(at, length);
    at += isPair ? kPair : length;
  }
  text = std::move(joined);
}

/// yaml-cpp keeps a token of some 200 bytes for each of these until its collection ends, before it reports the first.
Result<> checkPunctuation(std::string_view text, std::string_view source) {
  std::size_t count = 0;
  std::size_t line = 1;
  std::size_t depth = 0;
  for (const char c : text) {
    line += c == '\n' ? 1 : 0;
    if (c == '[' || c == '{') ++depth;
    if ((c == ']' || c == '}') && depth > 0) --depth;
    if (depth == 0) count = 0;
    count += depth > 0 && std::string_view("[{,:?&*!").contains(c) ? 1 : 0;
    if (count <= kMaxYamlValues) continue;
    const std::string cause = depth > kMaxYamlDepth ? fmt::format("nested more than {} levels deep", kMaxYamlDepth)
                                                    : fmt::format("more than {} keys and values", kMaxYamlValues);
    return fail(ErrorKind::Invalid, "{}:{}: cannot be read as YAML: {}", source, line, cause);
  }
  return {};
}

}  // namespace

Result<std::string> prepareForYamlCpp(std::string text, std::string_view source) {
  // YAML takes a lone CR as a line break. yaml-cpp would read such a file as empty after its first comment.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  TRY(checkPunctuation(text, source));
  dropLaterByteOrderMarks(text);
  joinSurrogatePairs(text);
  return text;
}

}  // namespace nodefit
