#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "nodefit/error/error.h"

namespace nodefit::http {

/// The most that one reply, or one line of a stream, may hold.
inline constexpr std::size_t kMaxReplyBytes = std::size_t{32} << 20;

/// Certificates and the key are PEM text.
struct Tls {
  std::string authority;  ///< Empty: the system's roots.
  std::string certificate;
  std::string key;
  std::string serverName;  ///< The name to verify, where it differs from the URL's host.
  bool insecure = false;

  bool operator==(const Tls&) const = default;
};

struct Endpoint {
  std::string url;         ///< Scheme, host, port and any path prefix.
  std::string unixSocket;  ///< When set, connections go here instead.
  std::string proxy;       ///< Empty: as the proxy environment variables say.
  Tls tls;

  bool operator==(const Endpoint&) const = default;
};

struct Request {
  std::string method = "GET";
  std::string target;  ///< Path and query, already escaped.
  std::vector<std::string> headers;
  std::string body;
  /// For the whole exchange; for a stream, the longest silence.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
  std::stop_token stop;
};

struct Response {
  long status = 0;
  std::map<std::string, std::string, std::less<>> headers;  ///< Names in lower case.
  std::string body;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  [[nodiscard]] std::string header(std::string_view name) const;
};

/// Receives a successful streamed reply, on the caller's thread. An error from any function ends the stream.
struct StreamSink {
  std::function<Result<>()> onOpen;
  std::function<Result<>(std::string_view)> onLine;
  std::function<Result<>(std::string_view)> onBytes;  ///< In place of `onLine`.
};

/// A blocking HTTP/1.1 client for one endpoint. Safe from any thread. Every status is a Response: only the lack of one
/// is an error. The clients of one endpoint share their idle connections, since a TLS handshake costs several requests.
class Client {
 public:
  explicit Client(Endpoint endpoint);
  ~Client();

  Result<Response> send(const Request& request);
  /// Returns when the server ends the stream. The response has a body only if its status is not a success.
  Result<Response> stream(const Request& request, const StreamSink& sink);
  /// Cancels every request, running or future.
  void close() { closed_.request_stop(); }

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

 private:
  class Session;
  class Pool;
  Result<Response> exchange(const Request& request, const StreamSink* sink);

  Endpoint endpoint_;
  std::stop_source closed_;
  std::shared_ptr<Pool> pool_;
};

/// Percent-encodes text so that it stays one path segment or query value.
std::string escape(std::string_view text);

}  // namespace nodefit::http
