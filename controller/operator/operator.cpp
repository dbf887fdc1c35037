#include "operator/operator.h"

#include <list>

#include "nodefit/kube/controller.h"
#include "nodefit/telemetry/log.h"
#include "nodefit/telemetry/metrics.h"

namespace nodefit::controller {
namespace {

constexpr metrics::Gauge kLeader{"leader_election_master_status", "1 if this replica holds the Lease."};

}  // namespace

Operator::Operator(Manager& manager, OperatorOptions options, std::optional<EarlierProbe> earlierProbe)
    : manager_(manager),
      options_(options),
      earlierProbe_(std::move(earlierProbe)),
      identity_(kube::uniqueIdentity()),
      lease_(manager.connection, "kube-system", "nodefit", identity_),
      process_(options_.leaderElect ? &lease_ : nullptr),
      recorder_(manager.client, identity_),
      // A restart occupies its worker, so half of them are kept for repairs.
      reconcilers_(
          manager.environment, process_, recorder_,
          [&manager](std::string_view loop, const std::string& key) { manager.queueOf(loop).add(key); },
          options_.workers, std::max(options_.workers / 2, 1)) {}

Result<> Operator::run(const std::stop_token& stop) {
  kLeader.set({{"name", "nodefit"}}, 0);
  if (options_.leaderElect) TRY(awaitLease(stop));
  // Whoever has changed a node since that probe has held the Lease, and so given it another version.
  if (const auto& probe = earlierProbe_; probe && lease_.takenAtVersion() == probe->leaseVersion) {
    reconcilers_.bindings.adopt(probe->states);
  }
  Result<> outcome = stop.stop_requested() ? Result<>() : lead(stop);
  lease_.release();
  return outcome;
}

Result<> Operator::awaitLease(const std::stop_token& stop) {
  // Until the holder has shown a sign of life, a one-shot command cannot tell whether to wait for it.
  const auto pause = [this] {
    return lease_.seenRenewed() ? jittered(lease_.timings().retryPeriod, 1.2) : Duration(250);
  };
  bool hasAnswered = false;
  for (bool going = true; going; going = sleepFor(pause(), stop)) {
    const Result<bool> acquired = within("the Lease kube-system/nodefit", lease_.tryAcquire());
    // A refusal after an answer is a passing one, as while RBAC is being reloaded.
    const bool mayPass = hasAnswered && failedWith(acquired, ErrorKind::Denied);
    if (!acquired && !acquired.error().retryable() && !mayPass) return std::unexpected(acquired.error());
    hasAnswered |= acquired.has_value();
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
  manager_.triggers.onProfile();
  std::list<kube::Controller> controllers;
  for (const Loop& loop : kLoops) {
    controllers.emplace_back(std::string(loop.name), manager_.queueOf(loop.name),
                             loop.hasManyKeys ? options_.workers : 1,
                             [this, &loop](const std::string& key) { return loop.reconcile(reconcilers_, key); });
  }
  leading_ = true;
  hasLed_ = true;
  // The outage that costs us the Lease may be one that only we can end.
  const auto staysOn = [this] { return reconcilers_.bindings.hasNodeOnTrial(); };
  Result<> outcome = options_.leaderElect ? lease_.keep(stop, staysOn) : Result<>();
  while (outcome && sleepFor(std::chrono::hours(1), stop)) {
  }
  leading_ = false;
  if (outcome) recorder_.flush();
  manager_.cancel();
  return outcome;
}

Operator::OtherLeader Operator::otherLeader() const {
  const std::scoped_lock lock(mutex_);
  return otherLeader_;
}

std::set<std::string> Operator::containersMidChange() const {
  std::set<std::string> ids;
  for (const auto& binding : hasLed_ ? manager_.bindings.all() : plan::Snapshot<api::Binding>()) {
    if (binding->status.applied == binding->assignment.size) continue;
    for (const api::Originals& originals : binding->originals) ids.insert(originals.containerId);
  }
  return ids;
}

bool Operator::isCaughtUpWith(const std::vector<std::string>& bindingNames) const {
  const auto isDone = [this](const std::string& name) {
    return !manager_.queueOf(kBindingLoop).isBusyWith(name) && reconcilers_.bindings.hasReported(name);
  };
  const auto isBusy = [this](const auto& machine) {
    return manager_.queueOf(kMachineLoop).isBusyWith(machine->meta.name);
  };
  const auto nodesAreDone = [&] {
    return std::ranges::all_of(bindingNames, isDone) && std::ranges::none_of(manager_.machines.all(), isBusy);
  };
  // Each queue feeds the others before its own key is done.
  return leading_ && nodesAreDone() && !manager_.queueOf(kProfileLoop).isBusyWith(kAllObjects) &&
         !manager_.queueOf(kPoolLoop).isBusyWith(kAllObjects) && nodesAreDone();
}

}  // namespace nodefit::controller
