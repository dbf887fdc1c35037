#include "nodefit/document/text.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>
#include <ctime>

namespace nodefit {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> splitAtSpaces(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
    words.push_back(text.substr(0, text.find_first_of(" \t\r\n")));
  }
  return words;
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lowerCase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string asNamePart(std::string_view text) {
  std::string spaced = lowerCase(text);
  std::ranges::replace_if(spaced, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  return fmt::to_string(fmt::join(splitAtSpaces(spaced), "-"));
}

std::optional<std::int64_t> toInteger(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  const nlohmann::json shown = std::string(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
  return shown.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

std::string formatTime(WallTime time) {
  return fmt::format("{:%FT%T}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

std::string formatMicroTime(WallTime time) {
  const auto micros = std::chrono::duration_cast<std::chrono::microseconds>(time.time_since_epoch()).count();
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(time)), micros % 1'000'000);
}

std::optional<WallTime> parseTime(const std::string& text) {
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return std::nullopt;
  // strptime's own %z takes neither "Z" nor a colon in musl.
  const std::string zone = rest + std::strspn(rest, ".0123456789");
  std::tm offset{};
  const bool hasSign = zone.starts_with('+') || zone.starts_with('-');
  if (zone != "Z" && (!hasSign || strptime(&zone[1], "%H:%M", &offset) == nullptr)) return std::nullopt;
  const int ahead = ((offset.tm_hour * 60) + offset.tm_min) * (zone.starts_with('-') ? -60 : 60);
  // The clock counts nanoseconds in 64 bits, which last until 2262.
  constexpr std::time_t kLatest = 9'000'000'000;
  return std::chrono::system_clock::from_time_t(std::clamp<std::time_t>(timegm(&fields) - ahead, 0, kLatest));
}

}  // namespace nodefit
