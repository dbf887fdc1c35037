#pragma once

#include <stop_token>

#include "nodefit/kube/lease.h"
#include "reconcile/environment.h"

namespace nodefit::controller {

class LiveProcess final : public Process {
 public:
  /// With no Lease, it may always write.
  LiveProcess(std::stop_token stop, const kube::Lease* lease) : stop_(std::move(stop)), lease_(lease) {}

  [[nodiscard]] Time now() const override { return Clock::now(); }
  [[nodiscard]] WallTime wallTime() const override { return std::chrono::system_clock::now(); }
  bool sleep(Duration duration) override { return sleepFor(duration, stop_); }
  [[nodiscard]] bool holdsLease() const override { return lease_ == nullptr || lease_->held(); }

 private:
  const std::stop_token stop_;
  const kube::Lease* const lease_;
};

}  // namespace nodefit::controller
