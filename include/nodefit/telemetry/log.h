#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

/// Structured logs on standard error. Safe from any thread once configured; silent until then.
namespace nodefit::log {

enum class Level : std::uint8_t { Debug, Info, Warn, Error, Off };
enum class Format : std::uint8_t { Text, Json };
using Fields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// Call before any thread starts.
void configure(Level level, Format format);
void write(Level level, std::string_view message, Fields fields);

inline void debug(std::string_view message, Fields fields = {}) { write(Level::Debug, message, fields); }
inline void info(std::string_view message, Fields fields = {}) { write(Level::Info, message, fields); }
inline void warn(std::string_view message, Fields fields = {}) { write(Level::Warn, message, fields); }
inline void error(std::string_view message, Fields fields = {}) { write(Level::Error, message, fields); }

}  // namespace nodefit::log
