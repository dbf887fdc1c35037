#include "nodefit/kube/client.h"

#include <nlohmann/json.hpp>

#include "transport.h"

namespace nodefit::kube {
namespace {

constexpr int kMostRetries = 10;
constexpr int kRetriesOfARefusal = 2;
/// Small, because a page is parsed whole and a Node takes ten times its text.
constexpr int kPageSize = 100;

std::unexpected<Error> statusError(long code, const Value& status) {
  std::string message = status["message"].text().substr(0, 2000);
  ErrorKind kind = kindOfHttpStatus(code);
  for (const Value& cause : status["details"]["causes"].items()) {
    if (cause["reason"].text() == "ResourceVersionTooLarge") kind = ErrorKind::Expired;
    if (cause["field"].text() == "metadata.uid") kind = ErrorKind::Conflict;
    if (cause["reason"].text() == "DisruptionBudget") message = cause["message"].text();
  }
  if (code == 401) return fail(kind, "the API server does not accept these credentials; renew the kubeconfig");
  return message.empty() ? fail(kind, "the API server answered {}", code) : fail(kind, "{}", message);
}

std::unexpected<Error> responseError(const http::Response& response) {
  return statusError(response.status, Value::parse(response.body).value_or(Value()));
}

std::string selectorQuery(const Collection& collection) {
  return collection.fieldSelector.empty() ? "" : "&fieldSelector=" + http::escape(collection.fieldSelector);
}

}  // namespace

std::string Collection::item(std::string_view name, std::string_view subresource) const {
  if (spansNamespaces) return homeOf(name).item(name.substr(name.find('/') + 1), subresource);
  return fmt::format("{}/{}{}{}", path, http::escape(name), subresource.empty() ? "" : "/", subresource);
}

std::string Collection::nameOf(const Value& object) const {
  const std::string space = object["metadata"]["namespace"].text();
  return (spansNamespaces && space != "default" ? space + "/" : "") + object["metadata"]["name"].text();
}

Collection Collection::homeOf(std::string_view name) const {
  if (!spansNamespaces) return *this;
  const std::string_view space = name.contains('/') ? cut(name, '/').first : "default";
  const std::size_t last = path.rfind('/');
  return {fmt::format("{}/namespaces/{}{}", path.substr(0, last), http::escape(space), path.substr(last))};
}

Client::Client(Connection connection, Duration timeout)
    : timeout_(timeout), transport_(std::make_shared<Transport>(std::move(connection))) {}

void Client::reconnect(Connection connection) {
  const std::scoped_lock lock(mutex_);
  if (!closed_.stop_requested()) std::exchange(transport_, std::make_shared<Transport>(std::move(connection)))->close();
}

void Client::close() {
  closed_.request_stop();
  transport()->close();
}

std::string Client::server() const { return transport()->server(); }

std::shared_ptr<Transport> Client::transport() const {
  const std::scoped_lock lock(mutex_);
  return transport_;
}

Result<Value> Client::call(http::Request request) {
  request.timeout = timeout_;
  request.headers.emplace_back("Accept: application/json");
  for (int attempt = 0;; ++attempt) {
    const http::Response response = TRY(transport()->exchange(request, nullptr));
    if (response.ok()) {
      Value object = TRY(within("API server", Value::parse(response.body)));
      if (object["kind"] || object["gitVersion"]) return object;
      return fail(ErrorKind::Unavailable, "the API server's reply is not a Kubernetes object");
    }
    const auto seconds = toInteger(response.header("retry-after"));
    // An API server that has just started refuses everybody until it has read its roles.
    const bool mayPass = response.status == 403 && attempt < kRetriesOfARefusal;
    const bool invited = seconds && (response.status == 429 || response.status >= 500);
    const Duration wait =
        mayPass ? Duration(200) : std::chrono::seconds(std::clamp<std::int64_t>(seconds.value_or(0), 0, 60));
    if (!(invited || mayPass) || attempt == kMostRetries || wait > timeout_ || !sleepFor(wait, closed_.get_token())) {
      return responseError(response);
    }
  }
}

Result<Value> Client::write(std::string method, const std::string& path, std::string_view type, const Json& body) {
  return call({.method = std::move(method),
               .target = path + (path.contains('?') ? "&" : "?") + "fieldManager=nodefit",
               .headers = {fmt::format("Content-Type: application/{}", type)},
               .body = serialize(body)});
}

Result<Value> Client::get(const std::string& path) { return call({.target = path}); }

Result<Value> Client::getAny(const std::string& path) {
  const http::Response response = TRY(transport()->exchange({.target = path, .timeout = timeout_}, nullptr));
  return response.ok() ? Value::parse(response.body) : responseError(response);
}

Result<Value> Client::create(const Collection& collection, const Json& object, const std::string& query) {
  const bool canBeApplied = object.contains("kind") && object.contains("metadata");
  if (!canBeApplied || Clock::now() > crdIsNewUntil_.load()) {
    return write("POST", collection.path + query, "json", object);
  }
  // No stored object has this version, so the apply can only create one.
  Json unborn = object;
  unborn["metadata"]["resourceVersion"] = "1";
  return write("PATCH", collection.item(object["metadata"].value("name", "")) + query, "apply-patch+yaml", unborn);
}

Result<Value> Client::patch(const std::string& path, const Json& patch) {
  return write("PATCH", path, "merge-patch+json", patch);
}

Result<Value> Client::setFields(const std::string& path, const Preconditions& preconditions, const Json& fields) {
  Json steps = Json::array({{{"op", "replace"}, {"path", "/metadata/uid"}, {"value", preconditions.uid}}});
  if (const std::string& version = preconditions.resourceVersion; !version.empty()) {
    steps.push_back({{"op", "replace"}, {"path", "/metadata/resourceVersion"}, {"value", version}});
  }
  for (const auto& [pointer, value] : fields.get_ref<const Json::object_t&>()) {
    steps.push_back({{"op", "add"}, {"path", pointer}, {"value", value}});
    if (value.is_null()) steps.push_back({{"op", "remove"}, {"path", pointer}});
  }
  return write("PATCH", path, "json-patch+json", steps);
}

Result<Value> Client::apply(const std::string& path, const Json& object) {
  return write("PATCH", path + "?force=true", "apply-patch+yaml", object);
}

Result<Value> Client::remove(const std::string& path, const std::string& uid) {
  return write("DELETE", path, "json", {{"preconditions", {{"uid", uid}}}});
}

Result<> Client::removeIfPresent(const std::string& path) {
  const Result<Value> removed = write("DELETE", path, "json", Json::object());
  if (!failedWith(removed, ErrorKind::NotFound)) TRY(removed);
  return {};
}

Result<std::string> Client::list(const Collection& collection, const Visitor& visit, const std::stop_token& stop) {
  const std::string first = fmt::format("{}?limit={}{}", collection.path, kPageSize, selectorQuery(collection));
  for (std::string target = first + (collection.mayLag ? "&resourceVersion=0" : "");;) {
    const Value page = TRY(call({.target = target, .stop = stop}));
    std::string version = page["metadata"]["resourceVersion"].text();
    if (version.empty() || !page["kind"].text().ends_with("List")) {
      return fail(ErrorKind::Unavailable, "the API server's reply for {} is not a list", collection.path);
    }
    for (const Value& item : page["items"].items()) TRY(visit(item));
    const std::string token = page["metadata"]["continue"].text();
    if (token.empty()) return version;
    target = first + "&continue=" + http::escape(token);
  }
}

Result<> Client::watch(const Collection& collection, const std::string& resourceVersion, const Visitor& visit,
                       const std::stop_token& stop) {
  // Servers send a bookmark each minute. Silence beyond that may be a dead link, and watching again costs little.
  constexpr Duration kLongestSilence = std::chrono::seconds(75);
  const http::Request request{
      .target = fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}{}",
                            collection.path, jittered(std::chrono::seconds(300), 1).count() / 1000,
                            http::escape(resourceVersion), selectorQuery(collection)),
      .timeout = kLongestSilence,
      .stop = stop};
  const http::StreamSink sink{.onLine = [&visit](std::string_view line) -> Result<> {
    const Value event = TRY(Value::parse(line));
    if (event["type"].text() == "ERROR") return statusError(event["object"]["code"].integer(), event["object"]);
    return visit(event);
  }};
  const http::Response response = TRY(transport()->exchange(request, &sink));
  if (!response.ok()) return responseError(response);
  return {};
}

Result<std::string> clusterIdentity(Client& client) {
  std::string uid = TRY(client.get("/api/v1/namespaces/kube-system"))["metadata"]["uid"].text();
  if (uid.empty()) return fail(ErrorKind::Unavailable, "the namespace kube-system has no UID");
  return uid;
}

}  // namespace nodefit::kube
