#include "output/terminal.h"

#include <unistd.h>

#include <array>
#include <cstdio>

#include "nodefit/document/file.h"
#include "output/advice.h"

namespace nodefit::commands {
namespace {

/// Counts neither colour codes nor the later bytes of a UTF-8 character.
std::size_t displayWidth(std::string_view text) {
  std::size_t width = 0;
  bool inCode = false;
  for (const char c : text) {
    inCode |= c == '\x1b';
    if (!inCode && (c & 0xc0) != 0x80) ++width;
    inCode &= c != 'm';
  }
  return width;
}

}  // namespace

bool outputIsTerminal() { return isatty(STDOUT_FILENO) != 0 && environment("TERM") != "dumb"; }

std::string paint(Tone tone, std::string_view text) {
  constexpr std::array kColours{32, 33, 31};
  if (!outputIsTerminal() || !environment("NO_COLOR").empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kColours.at(std::to_underlying(tone)), text);
}

Tone toneOf(api::Reason reason) {
  if (api::isReady(reason)) return Tone::Good;
  return api::isStalled(reason) ? Tone::Bad : Tone::Waiting;
}

std::string wrapped(std::string_view text, std::size_t columns) {
  std::vector<std::string> lines;
  for (const std::string_view word : split(text, ' ')) {
    if (!lines.empty() && displayWidth(lines.back()) + 1 + displayWidth(word) <= columns) {
      lines.back() += fmt::format(" {}", word);
    } else {
      lines.push_back(fmt::format("{}{}", lines.empty() ? "" : "  ", word));
    }
  }
  return join(lines, "\n");
}

void sayDocument(std::string_view text) {
  std::fputs(fmt::format("{}\n", text).c_str(), stdout);
  std::fflush(stdout);
}

void say(std::string_view line) { sayDocument(withTargetFlags(line)); }

void sayStep(Tone tone, std::string_view text) {
  constexpr std::array kSigns{"✓", "…", "✗"};
  say(fmt::format("{} {}", paint(tone, kSigns.at(std::to_underlying(tone))), text));
}

void sayTable(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], displayWidth(row[i]));
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += row[i] + std::string(widths[i] - displayWidth(row[i]) + 3, ' ');
    }
    say(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string usageBar(std::optional<std::int64_t> used, std::optional<std::int64_t> limit) {
  constexpr std::int64_t kCells = 10;
  if (!outputIsTerminal() || !used || !limit || *limit <= 0) return "";
  const std::int64_t percent = *used * 100 / *limit;
  std::string cells;
  for (std::int64_t i = 0; i < kCells; ++i) cells += i * 100 / kCells < percent ? "█" : "░";
  return fmt::format("{} {:>3}%", paint(percent < 90 ? Tone::Good : Tone::Bad, cells), percent);
}

}  // namespace nodefit::commands
