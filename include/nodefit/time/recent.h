#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "nodefit/time/backoff.h"

namespace nodefit {

/// The last result of a costly read, which callers that come close together share. `T` is a `Result`, and an error is
/// not kept. Safe from any thread.
template <class T>
class Recent {
 public:
  explicit Recent(Duration lifetime, std::function<Time()> now = Clock::now)
      : lifetime_(lifetime), now_(std::move(now)) {}

  /// `key` says what is read. A caller waits for a read that is under way.
  T get(const std::string& key, const std::function<T()>& read) {
    const std::scoped_lock lock(mutex_);
    if (kept_ && key == key_ && now_() < expiry_) return *kept_;
    T result = read();
    if (!result) return result;
    kept_ = result;
    key_ = key;
    expiry_ = now_() + lifetime_;
    return result;
  }

 private:
  const Duration lifetime_;
  const std::function<Time()> now_;
  std::recursive_mutex mutex_;  ///< The simulator runs one reconcile inside another's call.
  std::optional<T> kept_;
  std::string key_;
  Time expiry_;
};

}  // namespace nodefit
