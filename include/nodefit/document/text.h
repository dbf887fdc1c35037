#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nodefit/error/error.h"

namespace nodefit {

/// The pieces between separators, empty ones included. They point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The words between runs of spaces, tabs and line ends.
std::vector<std::string_view> splitAtSpaces(std::string_view text);
/// What stands before and after the first separator. With none, all of it stands before.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator);
std::string_view trim(std::string_view text);
/// ASCII letters only.
std::string lowerCase(std::string_view text);
/// Lower-case letters and digits, with one dash for each run of anything else between them.
std::string asNamePart(std::string_view text);
/// Empty unless the whole text is one decimal integer.
std::optional<std::int64_t> toInteger(std::string_view text);
/// "1 node", "2 nodes".
inline std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}
/// Somebody else's text made fit for a message: in quotes, escaped to ASCII, and shortened if long.
std::string quote(std::string_view text);

std::string encodeBase64(std::string_view bytes);
Result<std::string> decodeBase64(std::string_view text);
std::string sha256Hex(std::string_view bytes);
/// Keeps apart names that have been shortened or simplified. Stored names hold it, so it must not change.
inline std::string shortHash(std::string_view name) { return sha256Hex(name).substr(0, 4); }

using WallTime = std::chrono::system_clock::time_point;
/// RFC 3339 in UTC, in whole seconds or as Kubernetes' MicroTime.
std::string formatTime(WallTime time);
std::string formatMicroTime(WallTime time);
std::optional<WallTime> parseTime(const std::string& text);

}  // namespace nodefit
