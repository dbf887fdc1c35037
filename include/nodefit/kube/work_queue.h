#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "nodefit/time/backoff.h"

namespace nodefit::kube {

/// Keys that need work. A key waits at most once, and is never worked on twice at a time: one that is added while it
/// is being worked on comes again afterwards. Safe from any thread.
class WorkQueue {
 public:
  explicit WorkQueue(std::string name) : name_(std::move(name)) {}

  void add(const std::string& key);
  /// Of two delays for one key, the earlier wins.
  void addAfter(const std::string& key, Duration delay);
  /// Adds the key after a delay that doubles with each call, from 5 ms to 15 s, until `forget`.
  void retry(const std::string& key);
  void forget(const std::string& key);

  /// Blocks until there is a key, or a stop. The caller must call `done` with the key.
  std::optional<std::string> take(const std::stop_token& stop);
  void done(const std::string& key);

  /// Whether the key is waiting or being worked on. One that is only due later is not.
  [[nodiscard]] bool isBusyWith(const std::string& key) const;
  /// How many keys wait for a worker.
  [[nodiscard]] std::size_t depth() const;

 private:
  void addLocked(const std::string& key);
  void addAfterLocked(const std::string& key, Duration delay);
  void reportActive() const;

  const std::string name_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> ready_;
  std::map<std::string, Clock::time_point> wanted_;  // Ready, or to come again; with the time of asking.
  std::map<std::string, Clock::time_point> active_;
  std::map<std::string, Clock::time_point> dueAt_;
  std::set<std::pair<Clock::time_point, std::string>> timers_;
  std::map<std::string, Backoff> backoffs_;
};

}  // namespace nodefit::kube
