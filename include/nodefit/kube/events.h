#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "nodefit/kube/client.h"

namespace nodefit::kube {

/// An Event about a cluster-scoped object.
struct Event {
  std::string apiVersion;
  std::string kind;
  std::string name;
  std::string uid;
  bool warning = false;
  std::string reason;
  std::string note;

  auto operator<=>(const Event&) const = default;
};

/// Sends Events from a thread of its own, so that no reconcile waits for one. Repeats are counted in a series.
/// An Event that cannot be sent is dropped.
class EventRecorder {
 public:
  EventRecorder(Client& client, std::string controller, std::string instance);

  void record(Event event);
  /// Waits a short while for the backlog to be sent.
  void flush();

 private:
  struct Series {
    std::string name;
    std::int64_t count = 1;
    Clock::time_point lastSeen = Clock::now();
  };

  void run(const std::stop_token& stop);
  Result<Value> send(const Event& event);

  Client& client_;
  const std::string controller_;
  const std::string instance_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Event> backlog_;
  std::map<Event, Series> series_;
  std::jthread thread_;
};

}  // namespace nodefit::kube
