#pragma once

#include <civetweb.h>

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "nodefit/http/client.h"

namespace nodefit::test {

/// An HTTP server on loopback, for what no real server here can be made to do.
class StandInServer {
 public:
  struct Call {
    std::string method, path, authorization, body;
  };
  struct Reply {
    int status = 200;
    std::string body = "{}";
    std::string headers;
  };

  explicit StandInServer(std::function<Reply(const Call&)> answer) {
    handler_->answer = std::move(answer);
    std::array<const char*, 5> options{"listening_ports", "127.0.0.1:0", "num_threads", "2", nullptr};
    mg_callbacks callbacks{};
    callbacks.begin_request = serve;
    context_ = mg_start(&callbacks, handler_.get(), options.data());
  }
  StandInServer(const StandInServer&) = delete;
  StandInServer& operator=(const StandInServer&) = delete;

  /// civetweb takes two seconds to stop, which the next test need not wait for.
  ~StandInServer() {
    static std::vector<std::jthread> stopping;
    const std::scoped_lock lastCallIsOver(handler_->mutex);
    handler_->answer = [](const Call&) { return Reply{.status = 503}; };
    stopping.emplace_back([context = context_, keptUntilStopped = handler_] { mg_stop(context); });
  }

  [[nodiscard]] http::Endpoint endpoint() const {
    mg_server_port port{};
    mg_get_server_ports(context_, 1, &port);
    return {.url = fmt::format("http://127.0.0.1:{}", port.port)};
  }

 private:
  struct Handler {
    std::mutex mutex;
    std::function<Reply(const Call&)> answer;
  };

  static int serve(mg_connection* connection) {
    const mg_request_info& request = *mg_get_request_info(connection);
    auto& handler = *static_cast<Handler*>(request.user_data);
    const char* authorization = mg_get_header(connection, "Authorization");
    Call call{request.request_method, request.local_uri, authorization == nullptr ? "" : authorization,
              std::string(std::max(request.content_length, 0LL), '\0')};
    mg_read(connection, call.body.data(), call.body.size());
    const std::scoped_lock lock(handler.mutex);
    const Reply reply = handler.answer(call);
    const std::string text =
        fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\n{}\r\n{}", reply.status, reply.headers, reply.body);
    mg_write(connection, text.data(), text.size());
    return reply.status;
  }

  std::shared_ptr<Handler> handler_ = std::make_shared<Handler>();
  mg_context* context_ = nullptr;
};

}  // namespace nodefit::test
