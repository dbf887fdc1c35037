#include "nodefit/kube/work_queue.h"

#include "nodefit/telemetry/metrics.h"

namespace nodefit::kube {
namespace {

constexpr metrics::Gauge kDepth{"workqueue_depth", "Keys that wait in the queue."};
constexpr metrics::Counter kAdds{"workqueue_adds_total", "Keys added to the queue."};
constexpr metrics::Counter kRetries{"workqueue_retries_total", "Keys added again after a failure."};
constexpr metrics::DurationHistogram kWaited{"workqueue_queue_duration_seconds", "How long a key waited."};
constexpr metrics::DurationHistogram kWorked{"workqueue_work_duration_seconds", "How long the work on a key took."};
constexpr metrics::Gauge kUnfinished{"workqueue_unfinished_work_seconds", "Summed age of the work under way."};
constexpr metrics::Gauge kLongestRunning{"workqueue_longest_running_processor_seconds",
                                         "Age of the oldest work under way."};

metrics::Labels queueLabels(const std::string& name) { return {{"name", name}, {"controller", name}}; }

}  // namespace

void WorkQueue::add(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  addLocked(key);
}

void WorkQueue::addLocked(const std::string& key) {
  if (!wanted_.emplace(key, Clock::now()).second) return;
  kAdds.add(queueLabels(name_));
  kDepth.set(queueLabels(name_), static_cast<double>(wanted_.size()));
  if (active_.contains(key)) return;
  ready_.push_back(key);
  changed_.notify_one();
}

void WorkQueue::addAfter(const std::string& key, Duration delay) {
  const std::scoped_lock lock(mutex_);
  addAfterLocked(key, delay);
}

void WorkQueue::addAfterLocked(const std::string& key, Duration delay) {
  const auto due = Clock::now() + delay;
  const auto [entry, isNew] = dueAt_.emplace(key, due);
  if (!isNew && entry->second <= due) return;
  timers_.erase({std::exchange(entry->second, due), key});
  const auto timer = timers_.emplace(due, key).first;
  if (timer == timers_.begin()) changed_.notify_all();
}

void WorkQueue::retry(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  kRetries.add(queueLabels(name_));
  addAfterLocked(key, backoffs_.try_emplace(key, Duration(5), std::chrono::seconds(15)).first->second.next());
}

void WorkQueue::forget(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  backoffs_.erase(key);
}

std::optional<std::string> WorkQueue::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto nextDue = [this] { return timers_.empty() ? Clock::time_point::max() : timers_.begin()->first; };
  while (!stop.stop_requested()) {
    while (nextDue() <= Clock::now()) {
      const std::string key = timers_.extract(timers_.begin()).value().second;
      dueAt_.erase(key);
      addLocked(key);
    }
    if (ready_.empty()) {
      // Idle workers keep the gauges of busy ones moving.
      reportActive();
      const auto refresh = Clock::now() + (active_.empty() ? std::chrono::seconds(30) : std::chrono::seconds(1));
      const auto due = nextDue();
      changed_.wait_until(lock, stop, std::min(due, refresh), [&] { return !ready_.empty() || nextDue() < due; });
      continue;
    }
    std::string key = std::move(ready_.front());
    ready_.pop_front();
    // The work that starts now says anew when it wants to come back.
    if (const auto timer = dueAt_.extract(key)) timers_.erase({timer.mapped(), key});
    kWaited.observe(queueLabels(name_), Clock::now() - wanted_.extract(key).mapped());
    kDepth.set(queueLabels(name_), static_cast<double>(wanted_.size()));
    active_.emplace(key, Clock::now());
    reportActive();
    return key;
  }
  return std::nullopt;
}

void WorkQueue::done(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  kWorked.observe(queueLabels(name_), Clock::now() - active_.extract(key).mapped());
  reportActive();
  if (!wanted_.contains(key)) return;
  ready_.push_back(key);
  changed_.notify_one();
}

bool WorkQueue::isBusyWith(const std::string& key) const {
  const std::scoped_lock lock(mutex_);
  return wanted_.contains(key) || active_.contains(key);
}

std::size_t WorkQueue::depth() const {
  const std::scoped_lock lock(mutex_);
  return ready_.size();
}

void WorkQueue::reportActive() const {
  double total = 0;
  double longest = 0;
  for (const auto& [key, since] : active_) {
    const double age = std::chrono::duration<double>(Clock::now() - since).count();
    total += age;
    longest = std::max(longest, age);
  }
  kUnfinished.set(queueLabels(name_), total);
  kLongestRunning.set(queueLabels(name_), longest);
}

}  // namespace nodefit::kube
