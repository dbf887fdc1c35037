#include "operator/operator.h"

#include "nodefit/telemetry/log.h"
#include "nodefit/telemetry/metrics.h"
#include "operator/binding_reconciler.h"
#include "operator/profile_reconciler.h"

namespace nodefit::controller {
namespace {

constexpr metrics::Gauge kLeader{"leader_election_master_status", "1 if this replica holds the Lease."};

}  // namespace

Operator::Operator(World& world, OperatorOptions options)
    : world_(world),
      options_(options),
      identity_(kube::uniqueIdentity()),
      lease_(world.connection, "kube-system", "nodefit", identity_) {}

Result<> Operator::run(const std::stop_token& stop) {
  kLeader.set({{"name", "nodefit"}}, 0);
  if (options_.leaderElect) TRY(awaitLease(stop));
  Result<> outcome = stop.stop_requested() ? Result<>() : lead(stop);
  lease_.release();
  return outcome;
}

Result<> Operator::awaitLease(const std::stop_token& stop) {
  // Until the holder has shown a sign of life, a one-shot command cannot tell whether to wait for it.
  const auto pause = [this] {
    return lease_.seenRenewed() ? jittered(lease_.timings().retryPeriod, 1.2) : Duration(250);
  };
  for (bool going = true; going; going = sleepFor(pause(), stop)) {
    const Result<bool> acquired = within("the Lease kube-system/nodefit", lease_.tryAcquire());
    if (!acquired && !acquired.error().retryable()) return std::unexpected(acquired.error());
    if (!acquired) log::warn("cannot take the Lease", {{"error", acquired.error().message}});
    const std::scoped_lock lock(mutex_);
    const std::string holder = acquired == false ? lease_.holder() : "";
    if (otherLeader_.identity != holder && !holder.empty()) log::info("standing by", {{"leader", holder}});
    otherLeader_ = {holder, !holder.empty() && lease_.seenRenewed()};
    if (acquired == true) break;
  }
  return {};
}

Result<> Operator::lead(const std::stop_token& stop) {
  log::info("leading", {{"identity", identity_}});
  kLeader.set({{"name", "nodefit"}}, 1);
  const auto mayWrite = [this] { return !options_.leaderElect || lease_.held(); };
  kube::EventRecorder events(world_.client, "nodefit.dev/operator", identity_);
  ProfileReconciler profiles(world_, events, options_.workers);
  // A restart occupies its worker, so half of them are kept for repairs.
  BindingReconciler bindings(world_, events, std::max(options_.workers / 2, 1), mayWrite);

  world_.profileQueue.add(kAllProfiles);
  const kube::Controller profileController(
      "noderesourceprofile", world_.profileQueue, 1, [&](const std::string& /*key*/) {
        return mayWrite() ? profiles.reconcile() : fail(ErrorKind::Cancelled, "the Lease is no longer ours");
      });
  const kube::Controller bindingController("noderesourcebinding", world_.bindingQueue, options_.workers,
                                           [&](const std::string& name) { return bindings.reconcile(name); });
  leading_ = true;
  Result<> outcome = options_.leaderElect ? lease_.keep(stop) : Result<>();
  while (outcome && sleepFor(std::chrono::hours(1), stop)) {
  }
  leading_ = false;
  if (outcome) events.flush();
  world_.close();
  return outcome;
}

Operator::OtherLeader Operator::otherLeader() const {
  const std::scoped_lock lock(mutex_);
  return otherLeader_;
}

bool Operator::isCaughtUp() const {
  constexpr Duration kHorizon{450};  // Longer than a wait for a restart slot, or for a status that is due.
  // Each queue feeds the other before its own key is done.
  return leading_ && world_.bindingQueue.idle(kHorizon) && world_.profileQueue.idle(kHorizon) &&
         world_.bindingQueue.idle(kHorizon);
}

}  // namespace nodefit::controller
