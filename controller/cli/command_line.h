#pragma once

#include <expected>
#include <stop_token>

#include "commands/commands.h"
#include "nodefit/telemetry/log.h"

namespace nodefit {

struct Invocation {
  Result<> (*command)(const commands::Options&, const std::stop_token&) = nullptr;
  commands::Options options;
  std::string ifInterrupted = "interrupted";
  bool needsCluster = true;
  log::Level logLevel = log::Level::Off;
  log::Format logFormat = log::Format::Text;
};

/// The command to run, or the exit status once help, the version, a completion script or a usage error is printed.
std::expected<Invocation, int> parseCommandLine(int argc, char** argv);

}  // namespace nodefit
