#pragma once

#include <chrono>
#include <optional>
#include <stop_token>

namespace nodefit {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = std::chrono::milliseconds;

/// When to look at something again even if nothing changes.
using Requeue = std::optional<Duration>;

/// Waits, and returns false as soon as a stop is requested.
bool sleepFor(Duration duration, const std::stop_token& stop);

/// A random duration from `base` to `base` × (1 + `factor`).
Duration jittered(Duration base, double factor);

/// Delays that double from `first` to `longest`.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), next_(first) {}

  Duration next();
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

}  // namespace nodefit
