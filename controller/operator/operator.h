#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>

#include "nodefit/kube/lease.h"
#include "operator/world.h"

namespace nodefit::controller {

struct OperatorOptions {
  bool leaderElect = true;
  int workers = 8;
};

/// Runs the two reconcilers over a filled World, for as long as it holds the Lease.
class Operator {
 public:
  Operator(World& world, OperatorOptions options);

  /// Returns after a stop, or with an error if the Lease is lost or cannot be had. If it has led, the World is closed.
  Result<> run(const std::stop_token& stop);

  struct OtherLeader {
    std::string identity;  ///< Empty unless another process holds the Lease.
    bool alive = false;    ///< Whether it has been seen to renew.
  };
  /// Safe from any thread, as is `isCaughtUp`.
  [[nodiscard]] OtherLeader otherLeader() const;
  /// Whether this process leads, and has acted on all that it has seen.
  [[nodiscard]] bool isCaughtUp() const;

 private:
  Result<> awaitLease(const std::stop_token& stop);
  Result<> lead(const std::stop_token& stop);

  World& world_;
  const OperatorOptions options_;
  const std::string identity_;
  kube::Lease lease_;
  std::atomic<bool> leading_ = false;
  mutable std::mutex mutex_;
  OtherLeader otherLeader_;
};

}  // namespace nodefit::controller
