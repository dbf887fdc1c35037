#include "nodefit/kube/events.h"

#include <nlohmann/json.hpp>

#include "nodefit/document/text.h"
#include "nodefit/telemetry/log.h"

namespace nodefit::kube {
namespace {

constexpr std::size_t kLongestBacklog = 1000;
constexpr std::size_t kLongestNote = 1000;
constexpr auto kSeriesLifetime = std::chrono::minutes(6);

}  // namespace

EventRecorder::EventRecorder(Client& client, std::string controller, std::string instance)
    : client_(client),
      controller_(std::move(controller)),
      instance_(std::move(instance)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void EventRecorder::record(Event event) {
  const std::scoped_lock lock(mutex_);
  if (backlog_.size() < kLongestBacklog) backlog_.push_back(std::move(event));
  changed_.notify_all();
}

void EventRecorder::flush() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::seconds(1), [this] { return backlog_.empty(); });
}

void EventRecorder::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !backlog_.empty(); }) && !stop.stop_requested()) {
    const Event event = backlog_.front();
    lock.unlock();
    if (const Result<Value> sent = send(event); !sent) {
      series_.erase(event);
      log::debug("dropped an Event", {{"reason", event.reason}, {"error", sent.error().message}});
    }
    lock.lock();
    backlog_.pop_front();
    changed_.notify_all();
  }
}

Result<Value> EventRecorder::send(const Event& event) {
  const Collection events{"/apis/events.k8s.io/v1/namespaces/default/events"};
  const WallTime now = std::chrono::system_clock::now();
  std::erase_if(series_, [](const auto& entry) { return Clock::now() - entry.second.lastSeen > kSeriesLifetime; });
  if (const auto found = series_.find(event); found != series_.end()) {
    Series& series = found->second;
    series.lastSeen = Clock::now();
    return client_.patch(events.item(series.name),
                         {{"series", {{"count", ++series.count}, {"lastObservedTime", formatMicroTime(now)}}}});
  }
  const std::string name =
      fmt::format("{}.{:x}", event.name.size() > 200 ? event.uid : event.name, now.time_since_epoch().count());
  if (series_.size() < kLongestBacklog) series_.emplace(event, Series{name});
  return client_.create(
      events, {{"metadata", {{"name", name}}},
               {"eventTime", formatMicroTime(now)},
               {"type", event.warning ? "Warning" : "Normal"},
               {"reportingController", controller_},
               {"reportingInstance", instance_},
               {"action", "Reconcile"},
               {"reason", event.reason},
               {"note", event.note.substr(0, kLongestNote)},
               {"regarding",
                {{"apiVersion", event.apiVersion}, {"kind", event.kind}, {"name", event.name}, {"uid", event.uid}}}});
}

}  // namespace nodefit::kube
