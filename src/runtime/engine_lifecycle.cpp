#include <nlohmann/json.hpp>

#include "engines.h"

/// Making, starting, stopping and removing containers and their volumes.
namespace nodefit::runtime {
namespace {

/// The engine copies a node image's /var into a new volume, and deletes it file by file.
constexpr Duration kLifecycleTimeout = std::chrono::minutes(3);

}  // namespace

Result<> EngineApi::act(const std::string& id, std::string_view action) const {
  TRY(send({.method = "POST", .target = containerPath(id, action), .timeout = kLifecycleTimeout}));
  return {};
}

Result<> EngineApi::removeIfPresent(const std::string& target) const {
  const Result<http::Response> removed = send({.method = "DELETE", .target = target, .timeout = kLifecycleTimeout});
  if (!failedWith(removed, ErrorKind::NotFound)) TRY(removed);
  return {};
}

Result<> EngineApi::create(const std::string& name, const Json& spec) const {
  if (podmanVersion_.empty()) {
    TRY(post(versioned("/containers/create?name=" + http::escape(name)), spec, kLifecycleTimeout));
  } else {
    TRY(post(fmt::format("{}/containers/create", kLibpod), libpodSpecOf(name, Value(spec)), kLifecycleTimeout));
  }
  return {};
}

Result<> EngineApi::start(const std::string& id) const {
  Result<> started = act(id, "start");
  // One that runs already is answered with 304.
  return started || TRY(inspect(id)).running ? Result<>() : started;
}

Result<> EngineApi::kill(const std::string& id) const { return act(id, "kill"); }

Result<> EngineApi::restart(const std::string& id) const { return act(id, "restart?t=0"); }

Result<> EngineApi::remove(const std::string& id) const {
  // Podman would first give it ten seconds to stop.
  if (!podmanVersion_.empty()) std::ignore = kill(id);
  return removeIfPresent(versioned(fmt::format("/containers/{}?force=true&v=true", http::escape(id))));
}

Result<std::string> EngineApi::logs(const std::string& id, WallTime since) const {
  const std::chrono::duration<double> seconds = since.time_since_epoch();
  const std::string query = fmt::format("logs?stdout=true&stderr=true&since={:.6f}", seconds.count());
  return TRY(send({.target = containerPath(id, query)})).body;
}

Result<Value> EngineApi::inspectVolume(const std::string& name) const {
  return get(versioned("/volumes/" + http::escape(name)));
}

Result<> EngineApi::createVolume(const std::string& name, const StringMap& labels) const {
  TRY(post(versioned("/volumes/create"), {{"Name", name}, {"Labels", labels}}));
  return {};
}

Result<> EngineApi::removeVolume(const std::string& name) const {
  return removeIfPresent(versioned("/volumes/" + http::escape(name)));
}

}  // namespace nodefit::runtime
