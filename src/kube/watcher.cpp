#include "nodefit/kube/watcher.h"

#include "nodefit/document/text.h"
#include "nodefit/telemetry/log.h"

namespace nodefit::kube {
namespace {

/// Has two states: with no version it lists, and with one it watches.
class Reflector {
 public:
  Reflector(Client& client, const Collection& collection, WatchSink& sink, std::stop_token stop)
      : client_(client), collection_(collection), sink_(sink), stop_(std::move(stop)) {}

  void run() {
    Backoff backoff(Duration(100), std::chrono::seconds(8));
    while (!stop_.stop_requested()) {
      const auto started = Clock::now();
      const Result<> result = version_.empty() ? list() : watch();
      const bool lasted = Clock::now() - started > std::chrono::seconds(30);
      if (lasted) backoff.reset();
      if (result) continue;
      // A broken link loses nothing, but anything else may have. A line that cannot be read is met again on resuming.
      if (!failedWith(result, ErrorKind::Unavailable) || ++failuresAtVersion_ > 3) version_.clear();
      if (failedWith(result, ErrorKind::Cancelled) || failedWith(result, ErrorKind::Expired) || lasted) {
        log::debug("watch ended", {{"path", collection_.path}, {"cause", result.error().message}});
      } else {
        log::warn("cannot watch", {{"path", collection_.path}, {"error", result.error().message}});
        sink_.onFailure(result.error());
      }
      sleepFor(jittered(backoff.next(), 1), stop_);
    }
  }

 private:
  Result<> list() {
    version_ = TRY(listInto(sink_, client_, collection_, stop_));
    failuresAtVersion_ = 0;
    return {};
  }

  Result<> watch() {
    const auto started = Clock::now();
    const std::string from = version_;
    TRY(client_.watch(collection_, from, [this](const Value& event) { return dispatch(event); }, stop_));
    if (version_ == from && Clock::now() - started < std::chrono::seconds(1)) {
      return fail(ErrorKind::Unavailable, "the watch ended at once");
    }
    return {};
  }

  Result<> dispatch(const Value& event) {
    const std::string type = event["type"].text();
    const Value object = event["object"];
    if (versionOf(object) == 0) return fail(ErrorKind::Failed, "a watch event has no resource version");
    if (type != "BOOKMARK") sink_.onChange(object, type == "DELETED");
    version_ = std::to_string(versionOf(object));
    failuresAtVersion_ = 0;
    return {};
  }

  Client& client_;
  const Collection& collection_;
  WatchSink& sink_;
  std::stop_token stop_;
  std::string version_;
  int failuresAtVersion_ = 0;
};

}  // namespace

Version versionOf(const Value& object) { return toInteger(object["metadata"]["resourceVersion"].text()).value_or(0); }

Result<std::string> listInto(WatchSink& sink, Client& client, const Collection& collection,
                             const std::stop_token& stop) {
  sink.onListStart();
  const auto visit = [&sink](const Value& object) -> Result<> {
    if (versionOf(object) == 0) return fail(ErrorKind::Unavailable, "a listed object has no resource version");
    sink.onListItem(object);
    return {};
  };
  std::string version = TRY(client.list(collection, visit, stop));
  sink.onListEnd(toInteger(version).value_or(0));
  return version;
}

void keepWatching(Client& client, const Collection& collection, WatchSink& sink, const std::stop_token& stop) {
  Reflector(client, collection, sink, stop).run();
}

}  // namespace nodefit::kube
