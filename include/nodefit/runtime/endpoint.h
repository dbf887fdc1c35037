#pragma once

#include <string>
#include <vector>

#include "nodefit/http/client.h"

namespace nodefit::runtime {

struct EngineEndpoint {
  std::string name;  ///< As a person would type it.
  http::Endpoint http;
};

/// Reads unix://PATH, tcp://HOST:PORT[?certs=DIR] or context://NAME. With no address, finds the engine as `docker`
/// does, and failing that at the usual sockets of rootless engines, desktop products and Podman.
Result<std::vector<EngineEndpoint>> resolveEndpoints(const std::vector<std::string>& addresses);

/// Says why a Unix socket cannot be used, and what to do about it.
Result<> checkSocket(const std::string& path);

}  // namespace nodefit::runtime
