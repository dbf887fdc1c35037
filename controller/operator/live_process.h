#pragma once

#include "nodefit/kube/lease.h"
#include "reconcile/environment.h"

namespace nodefit::controller {

class LiveProcess final : public Process {
 public:
  /// With no Lease, it may always write.
  explicit LiveProcess(const kube::Lease* lease) : lease_(lease) {}

  [[nodiscard]] Time now() const override { return Clock::now(); }
  [[nodiscard]] WallTime wallTime() const override { return std::chrono::system_clock::now(); }
  [[nodiscard]] bool holdsLease() const override { return lease_ == nullptr || lease_->held(); }

 private:
  const kube::Lease* const lease_;
};

}  // namespace nodefit::controller
