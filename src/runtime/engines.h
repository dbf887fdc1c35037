#pragma once

#include <memory>

#include "nodefit/runtime/engine.h"

namespace nodefit::runtime {

inline constexpr std::string_view kLibpod = "/v4.0.0/libpod";

Result<std::shared_ptr<Engine>> connectDocker(EngineApi api);
Result<std::shared_ptr<Engine>> connectPodman(EngineApi api);

/// Reads the limits in Docker's HostConfig, which Podman serves too.
Result<> decodeHostConfig(const Value& config, Container& container);

/// A CPU limit as a quota and a period in microseconds. The period is the container's own unless the quota would then
/// be below the kernel's minimum; 0 means that it need not be sent.
std::pair<std::int64_t, std::int64_t> quotaAndPeriod(api::MilliCpu cpu, const Container& container);

/// Turns a status of 300 or more into an error with the engine's message.
Result<http::Response> requireSuccess(Result<http::Response> response);

}  // namespace nodefit::runtime
