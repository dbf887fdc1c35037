#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "nodefit/kube/client.h"

namespace nodefit::kube {

/// client-go's defaults.
struct LeaseTimings {
  Duration duration = std::chrono::seconds(15);
  Duration renewDeadline = std::chrono::seconds(10);
  Duration retryPeriod = std::chrono::seconds(2);
};

/// Leader election on one Lease. Another holder's Lease expires when it has not changed for its duration by our own
/// clock; its timestamps are never compared with ours. `held` is safe from any thread, and the rest from one.
class Lease {
 public:
  /// Has a client of its own, so that it can release after the others have closed.
  Lease(Connection connection, std::string leaseNamespace, std::string name, std::string identity,
        LeaseTimings timings = {});

  /// One attempt to take or renew the Lease. False while another holds it.
  Result<bool> tryAcquire();
  /// Renews until a stop, or until the Lease is lost, which is the error. While `staysOn` says so, a Lease that could
  /// not be renewed in time is taken again, unless somebody else has it by then; `held` is false in between.
  Result<> keep(const std::stop_token& stop, const std::function<bool()>& staysOn);
  /// Lets the next candidate in without its waiting.
  void release();

  /// False from the moment that the renew deadline has passed, even if this process was paused meanwhile.
  [[nodiscard]] bool held() const { return Clock::now() < heldUntil_.load(); }
  /// The holder at the last attempt.
  [[nodiscard]] std::string holder() const { return record_["spec"]["holderIdentity"].text(); }
  /// Whether the Lease has been seen to change, which shows that its holder was alive since the first attempt.
  [[nodiscard]] bool seenRenewed() const { return seenRenewed_; }
  /// The version that the Lease had just before we took it, which is "" if we made it. Absent until then.
  [[nodiscard]] const std::optional<std::string>& takenAtVersion() const { return takenAtVersion_; }
  [[nodiscard]] const LeaseTimings& timings() const { return timings_; }

 private:
  Result<Value> claim();

  Client client_;
  const Collection leases_;
  const std::string name_;
  const std::string identity_;
  const LeaseTimings timings_;
  Value record_;
  Clock::time_point recordSeenAt_;
  bool seenRenewed_ = false;
  std::optional<std::string> takenAtVersion_;
  std::atomic<Clock::time_point> heldUntil_{Clock::time_point::min()};
};

/// This host's name and a random suffix.
std::string uniqueIdentity();

}  // namespace nodefit::kube
