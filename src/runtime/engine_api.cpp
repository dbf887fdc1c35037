#include "nodefit/runtime/engine_api.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "engines.h"
#include "nodefit/runtime/wire.h"

namespace nodefit::runtime {
namespace {

constexpr std::int64_t kOldestApiMinor = 40;  // Podman 4, and PidsLimit in updates.
constexpr std::int64_t kNewestApiMinor = 55;  // Docker 29.7.

}  // namespace

Result<http::Response> requireSuccess(Result<http::Response> response) {
  if (!response || response->ok()) return response;
  const std::string message = Value::parse(response->body).value_or(Value())["message"].text().substr(0, 1000);
  return fail(kindOfHttpStatus(response->status), "the engine answered {}: {}", response->status, trim(message));
}

Result<EngineApi> EngineApi::negotiate(std::shared_ptr<http::Client> http) {
  EngineApi api;
  api.http_ = std::move(http);
  const http::Response pong = TRY(requireSuccess(api.http_->send({.target = "/_ping"})));
  const std::string offered = pong.header("api-version");
  api.minorVersion_ = std::min(toInteger(cut(offered, '.').second).value_or(0), kNewestApiMinor);
  api.podmanVersion_ = pong.header("libpod-api-version");
  if (api.minorVersion_ < kOldestApiMinor) {
    return fail(ErrorKind::Invalid, "it offers API version {}; use Docker 20.10 or Podman 4.3, or later",
                quote(offered));
  }
  return api;
}

std::string EngineApi::versioned(std::string_view path) const { return fmt::format("/v1.{}{}", minorVersion_, path); }

std::string EngineApi::containerPath(const std::string& id, std::string_view rest) const {
  return versioned(fmt::format("/containers/{}/{}", http::escape(id), rest));
}

Result<http::Response> EngineApi::send(const http::Request& request) const {
  return requireSuccess(within("the engine", http_->send(request)));
}

Result<Value> EngineApi::get(const std::string& target) const {
  return Value::parse(TRY(send({.target = target})).body);
}

Result<std::string> EngineApi::post(const std::string& target, const Json& body, Duration timeout) const {
  const http::Request request{.method = "POST",
                              .target = target,
                              .headers = {"Content-Type: application/json"},
                              .body = serialize(body),
                              .timeout = timeout};
  return TRY(send(request)).body;
}

Result<std::vector<std::pair<std::string, NodeTool>>> EngineApi::list() const {
  const Value listed = TRY(get(versioned("/containers/json?all=true")));
  if (listed.type() != Value::Type::List) return fail(ErrorKind::Unavailable, "the engine's reply is not a list");
  std::vector<std::pair<std::string, NodeTool>> containers;
  for (const Value& item : listed.items()) containers.emplace_back(item["Id"].text(), toolOf(item["Labels"]));
  return containers;
}

Result<Container> EngineApi::inspect(const std::string& idOrName) const {
  return decodeContainer(TRY(inspectWhole(idOrName)));
}

Result<Value> EngineApi::inspectWhole(const std::string& idOrName) const {
  return get(containerPath(idOrName, "json"));
}

Result<api::Usage> EngineApi::stats(const std::string& id) const {
  const Value sample = TRY(get(containerPath(id, "stats?stream=false&one-shot=true")));
  const Value memory = sample["memory_stats"];
  if (!memory["usage"]) return fail(ErrorKind::Unavailable, "the engine reports no memory usage");
  const std::int64_t inactive =
      memory["stats"]["total_inactive_file"].integer(memory["stats"]["inactive_file"].integer());
  return api::Usage{.node = {.memory = api::Bytes{std::max<std::int64_t>(memory["usage"].integer() - inactive, 0)},
                             .pids = api::Processes{sample["pids_stats"]["current"].integer()}},
                    .cpuTime = std::chrono::nanoseconds(sample["cpu_stats"]["cpu_usage"]["total_usage"].integer())};
}

Result<std::string> EngineApi::readFile(const std::string& id, const std::string& path) const {
  const Result<http::Response> archive = send({.target = containerPath(id, "archive?path=" + http::escape(path))});
  if (failedWith(archive, ErrorKind::NotFound)) return "";
  return unpackFile(TRY(archive).body);
}

Result<std::int64_t> EngineApi::sizeOfFile(const std::string& id, const std::string& path) const {
  const Result<http::Response> reply =
      send({.method = "HEAD", .target = containerPath(id, "archive?path=" + http::escape(path))});
  if (failedWith(reply, ErrorKind::NotFound)) return 0;
  const std::string stat = TRY(decodeBase64(TRY(reply).header("x-docker-container-path-stat")));
  return TRY(Value::parse(stat))["size"].integer();
}

Result<> EngineApi::writeFile(const std::string& id, const std::string& path, std::string_view contents,
                              unsigned mode) const {
  // Unpacked from the top directory, because the engine makes missing parents, and /var is a volume on a read-only
  // root.
  const auto [top, rest] = cut(std::string_view(path).substr(1), '/');
  return unpack(id, fmt::format("/{}", top), packFile(rest, contents, mode));
}

Result<> EngineApi::unpack(const std::string& id, const std::string& directory, std::string archive) const {
  TRY(send({.method = "PUT",
            .target = containerPath(id, "archive?path=/" + http::escape(directory.substr(1))),
            .headers = {"Content-Type: application/x-tar"},
            .body = std::move(archive),
            .timeout = std::chrono::seconds(30)}));
  return {};
}

Result<> EngineApi::watch(const std::function<Result<>()>& onOpen, const EventVisitor& visit) const {
  const http::Request request{.target = versioned("/events?filters=" + http::escape(R"({"type":["container"]})")),
                              .timeout = std::chrono::minutes(5)};
  const http::StreamSink sink{onOpen, [&visit](std::string_view line) -> Result<> {
                                const Value event = TRY(Value::parse(line));
                                const Value actor = event["Actor"];
                                return visit(event["Action"].text(), actor["ID"].text(), toolOf(actor["Attributes"]));
                              }};
  TRY(requireSuccess(http_->stream(request, sink)));
  return {};
}

}  // namespace nodefit::runtime
