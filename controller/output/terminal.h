#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nodefit/api/reason.h"
#include "nodefit/api/units.h"
#include "nodefit/document/text.h"

namespace nodefit::commands {

enum class Tone : std::uint8_t { Good, Waiting, Bad };

bool outputIsTerminal();
/// Coloured on a terminal, unless NO_COLOR is set.
std::string paint(Tone tone, std::string_view text);
Tone toneOf(api::Reason reason);

inline constexpr std::size_t kColumns = 100;
/// Breaks a long sentence at its spaces, and indents its later lines.
std::string wrapped(std::string_view text, std::size_t columns = kColumns);

/// Prints to standard output at once.
void sayDocument(std::string_view text);
/// The same for a message, whose advice gets the flags that reach the same cluster.
void say(std::string_view line);
/// A line that begins with ✓, … or ✗.
void sayStep(Tone tone, std::string_view text);
/// The first row is the heading.
void sayTable(const std::vector<std::vector<std::string>>& rows);

/// Empty unless there is a terminal, a use and a limit.
std::string usageBar(std::optional<std::int64_t> used, std::optional<std::int64_t> limit);

}  // namespace nodefit::commands
