#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "nodefit/error/error.h"

struct mg_context;

namespace nodefit::telemetry {

/// Serves a few plain-text pages, such as /metrics and /healthz, until it is destroyed.
class Server {
 public:
  /// Runs on the server's threads. An error becomes a 503 with its message.
  using Page = std::function<Result<std::string>()>;
  using Pages = std::map<std::string, Page, std::less<>>;

  /// `address` is "HOST:PORT" or ":PORT".
  static Result<std::unique_ptr<Server>> listen(const std::string& address, Pages pages);

 private:
  explicit Server(Pages pages);

  Pages pages_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace nodefit::telemetry
