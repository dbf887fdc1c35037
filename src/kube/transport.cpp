#include "transport.h"

#include "exec_plugin.h"
#include "nodefit/document/file.h"
#include "nodefit/telemetry/metrics.h"

namespace nodefit::kube {
namespace {

constexpr metrics::Counter kRestRequests{"rest_client_requests_total",
                                         "Requests to API servers, by status code, method and host."};

}  // namespace

Transport::Transport(Connection connection)
    : connection_(std::move(connection)),
      http_(std::make_shared<http::Client>(connection_.endpoint)),
      token_(connection_.token) {}

Result<http::Response> Transport::exchange(http::Request request, const http::StreamSink* sink) {
  std::shared_ptr<http::Client> client;
  {
    const std::scoped_lock lock(mutex_);
    TRY(refreshCredentials());
    if (!token_.empty()) request.headers.push_back("Authorization: Bearer " + token_);
    client = http_;
  }
  request.headers.insert(request.headers.end(), connection_.headers.begin(), connection_.headers.end());
  Result<http::Response> response = sink != nullptr ? client->stream(request, *sink) : client->send(request);
  kRestRequests.add({{"code", response ? std::to_string(response->status) : "<error>"},
                     {"method", request.method},
                     {"host", server().substr(server().find("//") + 2)}});
  if (response && response->status == 401) {
    const std::scoped_lock lock(mutex_);
    refreshAt_ = WallTime::min();
  }
  return within("API server " + server(), std::move(response));
}

void Transport::close() {
  closed_.request_stop();
  const std::scoped_lock lock(mutex_);
  http_->close();
}

Result<> Transport::refreshCredentials() {
  if (closed_.stop_requested()) return fail(ErrorKind::Cancelled, "cancelled");
  const WallTime now = std::chrono::system_clock::now();
  if (now < refreshAt_) return {};
  if (connection_.exec) return refreshFromPlugin(*connection_.exec);
  if (connection_.tokenFile.empty()) return {};
  const Result<std::string> text = readFile(connection_.tokenFile);
  if (!text && token_.empty()) return std::unexpected(text.error());
  if (text && !trim(*text).empty()) token_ = trim(*text);
  refreshAt_ = now + std::chrono::seconds(50);
  return {};
}

Result<> Transport::refreshFromPlugin(const ExecPlugin& plugin) {
  PluginCredentials credentials = TRY(runPlugin(plugin, closed_.get_token()));
  token_ = std::move(credentials.token);
  refreshAt_ = credentials.expiry.value_or(WallTime::max());
  http::Endpoint endpoint = connection_.endpoint;
  endpoint.tls.certificate = std::move(credentials.certificate);
  endpoint.tls.key = std::move(credentials.key);
  if (endpoint != http_->endpoint()) std::exchange(http_, std::make_shared<http::Client>(endpoint))->close();
  return {};
}

}  // namespace nodefit::kube
