#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "nodefit/document/text.h"
#include "nodefit/kube/kubeconfig.h"

namespace nodefit::kube {

/// Sends requests to one API server with credentials that it keeps fresh. Safe from any thread.
class Transport {
 public:
  explicit Transport(Connection connection);

  Result<http::Response> exchange(http::Request request, const http::StreamSink* sink);
  void close();
  [[nodiscard]] const std::string& server() const { return connection_.endpoint.url; }

 private:
  /// Both need the lock.
  Result<> refreshCredentials();
  Result<> refreshFromPlugin(const ExecPlugin& plugin);

  const Connection connection_;
  std::stop_source closed_;
  std::mutex mutex_;
  std::shared_ptr<http::Client> http_;
  std::string token_;
  WallTime refreshAt_ = WallTime::min();
};

}  // namespace nodefit::kube
