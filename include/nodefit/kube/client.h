#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "nodefit/document/value.h"
#include "nodefit/kube/kubeconfig.h"
#include "nodefit/time/backoff.h"

namespace nodefit::kube {

class Transport;

/// The objects at one path, such as /api/v1/nodes.
struct Collection {
  std::string path;
  std::string fieldSelector;
  /// A list of what is so right now can take a tenth of a second, for the API server to ask etcd.
  bool mayLag = false;
  /// It lists every namespace. An object outside `default` then goes by "NAMESPACE/NAME".
  bool spansNamespaces = false;

  [[nodiscard]] std::string nameOf(const Value& object) const;
  /// The collection in which the object of this name is created.
  [[nodiscard]] Collection homeOf(std::string_view name) const;
  /// The path of one object, or of one of its subresources.
  [[nodiscard]] std::string item(std::string_view name, std::string_view subresource = "") const;
};

/// What an object must still have for a write to go ahead.
struct Preconditions {
  std::string uid;
  std::string resourceVersion;  ///< Empty: any.
};

/// A blocking client for one cluster. Safe from any thread. A reply that is not the object asked for is an error.
/// It retries an answer with Retry-After, and briefly a 403.
class Client {
 public:
  using Visitor = std::function<Result<>(const Value&)>;

  explicit Client(Connection connection, Duration timeout = std::chrono::seconds(10));

  /// Switches to other credentials or another address. Requests under way are cancelled.
  void reconnect(Connection connection);
  /// Cancels every request, running or future.
  void close();
  [[nodiscard]] std::string server() const;

  Result<Value> get(const std::string& path);
  /// For JSON that is no Kubernetes object, as a kubelet gives. It is asked for once.
  Result<Value> getAny(const std::string& path);
  /// Fails with Conflict if the object exists. A query begins with "?".
  Result<Value> create(const Collection& collection, const Json& object, const std::string& query = "");
  /// To a subresource, such as a pod's eviction.
  Result<Value> post(const std::string& path, const Json& object) { return write("POST", path, "json", object); }
  /// An API server holds each POST back for two seconds while its CRD is that new. Until then `create` applies instead.
  void expectNewCrd() { crdIsNewUntil_ = Clock::now() + std::chrono::seconds(5); }
  /// A JSON merge patch. A uid or resourceVersion in its metadata is a precondition.
  Result<Value> patch(const std::string& path, const Json& patch);
  /// Sets each of these fields whole, by its JSON pointer. Null removes one.
  Result<Value> setFields(const std::string& path, const Preconditions& preconditions, const Json& fields);
  /// Server-side apply, which takes over conflicting fields.
  Result<Value> apply(const std::string& path, const Json& object);
  /// Deletes the object only if it has this UID.
  Result<Value> remove(const std::string& path, const std::string& uid);
  Result<> removeIfPresent(const std::string& path);

  /// Visits a consistent list, page by page, and returns its resource version.
  Result<std::string> list(const Collection& collection, const Visitor& visit, const std::stop_token& stop = {});
  /// Visits watch events until the server ends the stream. An ERROR event is returned as the error that it holds.
  Result<> watch(const Collection& collection, const std::string& resourceVersion, const Visitor& visit,
                 const std::stop_token& stop);

 private:
  Result<Value> call(http::Request request);
  Result<Value> write(std::string method, const std::string& path, std::string_view type, const Json& body);
  [[nodiscard]] std::shared_ptr<Transport> transport() const;

  const Duration timeout_;
  std::stop_source closed_;
  std::atomic<Time> crdIsNewUntil_;
  mutable std::mutex mutex_;
  std::shared_ptr<Transport> transport_;
};

/// A cluster's identity: the UID of its kube-system namespace.
Result<std::string> clusterIdentity(Client& client);

}  // namespace nodefit::kube
