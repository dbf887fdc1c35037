#include "nodefit/time/backoff.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>
#include <utility>

namespace nodefit {

bool sleepFor(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

Duration jittered(Duration base, double factor) {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::chrono::duration_cast<Duration>(base * std::uniform_real_distribution(1.0, 1.0 + factor)(random));
}

Duration Backoff::next() { return std::exchange(next_, std::min(next_ * 2, longest_)); }

}  // namespace nodefit
