#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "operator/kube_recorder.h"
#include "operator/live_process.h"
#include "operator/manager.h"

namespace nodefit::controller {

/// What a command saw in the nodes before it took the Lease.
struct EarlierProbe {
  std::string leaseVersion;  ///< Of the Lease just before, which was free. Empty if it did not exist.
  ReconcileStates states;
};

struct OperatorOptions {
  bool leaderElect = true;
  int workers = 8;
};

/// Runs the reconcilers over a filled Manager, for as long as it holds the Lease. All but `run` is safe from any
/// thread.
class Operator {
 public:
  Operator(Manager& manager, OperatorOptions options, std::optional<EarlierProbe> earlierProbe = {});

  /// Returns after a stop, or with an error if the Lease is lost or cannot be had. If it has led, every call of the
  /// Manager's is cancelled from then on.
  Result<> run(const std::stop_token& stop);

  struct OtherLeader {
    std::string identity;  ///< Empty unless another process holds the Lease.
    bool alive = false;    ///< Whether it has been seen to renew.
  };
  [[nodiscard]] OtherLeader otherLeader() const;
  /// Whether this process leads, and has acted on all that it has seen of the profiles, the pools and these bindings.
  [[nodiscard]] bool isCaughtUpWith(const std::vector<std::string>& bindingNames) const;
  [[nodiscard]] bool hasReported(const std::string& binding) const {
    return reconcilers_.bindings.hasReported(binding);
  }
  /// The IDs of the containers that this process may have left on trial.
  [[nodiscard]] std::set<std::string> containersMidChange() const;
  [[nodiscard]] const KubeRecorder& recorder() const { return recorder_; }

 private:
  Result<> awaitLease(const std::stop_token& stop);
  Result<> lead(const std::stop_token& stop);

  Manager& manager_;
  const OperatorOptions options_;
  const std::optional<EarlierProbe> earlierProbe_;
  const std::string identity_;
  kube::Lease lease_;
  LiveProcess process_;
  KubeRecorder recorder_;
  Reconcilers reconcilers_;
  std::atomic<bool> leading_ = false;
  std::atomic<bool> hasLed_ = false;
  mutable std::mutex mutex_;
  OtherLeader otherLeader_;
};

}  // namespace nodefit::controller
