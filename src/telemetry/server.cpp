#include "nodefit/telemetry/server.h"

#include <civetweb.h>

#include <array>
#include <vector>

namespace nodefit::telemetry {
namespace {

int servePage(mg_connection* connection) {
  const mg_request_info* request = mg_get_request_info(connection);
  const auto& pages = *static_cast<const Server::Pages*>(request->user_data);
  const auto page = pages.find(std::string_view(request->local_uri == nullptr ? "" : request->local_uri));
  if (page == pages.end()) {
    mg_send_http_error(connection, 404, "no such page");
    return 404;
  }
  const Result<std::string> body = page->second();
  if (!body) {
    mg_send_http_error(connection, 503, "%s", body.error().message.c_str());
    return 503;
  }
  mg_send_http_ok(connection, "text/plain; version=0.0.4; charset=utf-8", static_cast<long long>(body->size()));
  mg_write(connection, body->data(), body->size());
  return 200;
}

}  // namespace

Server::Server(Pages pages) : pages_(std::move(pages)), context_(nullptr, mg_stop) {}

Result<std::unique_ptr<Server>> Server::listen(const std::string& address, Pages pages) {
  std::unique_ptr<Server> server(new Server(std::move(pages)));
  mg_callbacks callbacks{};
  callbacks.begin_request = servePage;
  // To civetweb "+PORT" is both IP families, which fails where the kernel has only one.
  for (const std::string& port :
       address.starts_with(':') ? std::vector{"+" + address.substr(1), address.substr(1)} : std::vector{address}) {
    std::array<const char*, 7> options{"listening_ports",    port.c_str(), "num_threads", "3",
                                       "request_timeout_ms", "3000",       nullptr};
    if (!server->context_) server->context_.reset(mg_start(&callbacks, &server->pages_, options.data()));
  }
  if (!server->context_) {
    return fail(ErrorKind::Invalid, "cannot listen on {}; choose a free HOST:PORT, or 0 to turn it off", address);
  }
  return server;
}

}  // namespace nodefit::telemetry
