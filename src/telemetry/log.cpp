#include "nodefit/telemetry/log.h"

#include <nlohmann/json.hpp>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "nodefit/document/value.h"

namespace nodefit::log {
namespace {

struct Output {
  spdlog::logger logger{"nodefit", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  Level threshold = Level::Off;
  Format format = Format::Text;
};

Output& output() {
  static Output instance;
  return instance;
}

}  // namespace

void configure(Level level, Format format) {
  output().threshold = level;
  output().format = format;
  output().logger.set_level(spdlog::level::debug);
  output().logger.set_pattern(
      format == Format::Json ? R"({"ts":"%Y-%m-%dT%T.%eZ","level":"%l",%v})" : "%Y-%m-%dT%T.%eZ %-7l %v",
      spdlog::pattern_time_type::utc);
}

void write(Level level, std::string_view message, Fields fields) {
  if (level < output().threshold) return;
  const bool json = output().format == Format::Json;
  std::string line = json ? "\"msg\":" + serialize(message) : std::string(message);
  for (const auto& [key, value] : fields) {
    if (json) {
      line += fmt::format(",\"{}\":{}", key, serialize(value));
    } else {
      const bool plain = !value.empty() && value.find_first_of(" \"\n\r\x1b") == std::string_view::npos;
      line += fmt::format(" {}={}", key, plain ? std::string(value) : serialize(value));
    }
  }
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  output().logger.log(kLevels.at(std::to_underlying(level)), spdlog::string_view_t(line));
}

}  // namespace nodefit::log
