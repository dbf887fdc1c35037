#include "reconcile/pool_reconciler.h"

#include "reconcile/observer.h"
#include "reconcile/pool_observer.h"

namespace nodefit::controller {

Result<Requeue> PoolReconciler::reconcile() {
  recorder_.poolsAre(environment_.pools.all());
  if (environment_.pools.all().empty()) return std::nullopt;
  TRY(prepare());
  const plan::Fleet fleet = observeFleet(environment_, environment_.profiles.all());
  const plan::Decision decision = plan::decide(fleet);
  Result<Requeue> outcome;
  for (const auto& pool : fleet.pools) {
    const Result<Requeue> reconciled = reconcileOne(*pool, fleet, decision);
    if (outcome && reconciled != std::nullopt) outcome = reconciled;
  }
  return outcome;
}

/// The autoscaler marks a Machine and then lowers the replicas, and the cache of Machines may lag behind that of pools.
Result<> PoolReconciler::prepare() {
  TRY(process_.checkLease());
  std::ignore = TRY(environment_.ownCluster());
  const plan::Fleet cached{.pools = environment_.pools.all(), .machines = environment_.machines.all()};
  for (const auto& pool : cached.pools) {
    if (!pool->meta.deletedAt && !pool->meta.hasFinalizer()) TRY(environment_.pools.setFinalizer(*pool, true));
    if (plan::surplusOf(*pool, cached) == 0) continue;
    for (const auto& machine : cached.machinesOf(*pool)) {
      const auto stored = TRY(environment_.machines.refresh(machine->meta.name));
      if (!stored) return fail(ErrorKind::Conflict, "Machine {} has just gone", machine->meta.name);
    }
  }
  return {};
}

Result<Requeue> PoolReconciler::reconcileOne(const api::Pool& pool, const plan::Fleet& fleet,
                                             const plan::Decision& decision) {
  if (!pool.meta.hasFinalizer()) return std::nullopt;
  const plan::PoolPlan plan = TRY(observePoolPlan(environment_, pool, fleet, decision));
  TRY(writeMachines(plan));
  const plan::PoolSummary summary = plan::summarize(pool, fleet, plan);
  TRY(process_.checkLease());
  if (pool.meta.deletedAt && !summary.hasMachines) {
    TRY(environment_.pools.setFinalizer(pool, false));
    return std::nullopt;
  }
  TRY(report(pool, plan::forAutoscaler(pool, fleet, decision), summary));
  // No event says that a claim has gone, or that the engine can be asked again.
  const bool polls = !plan.keptForVolumes.empty() || (pool.spec.autoscaling && !fleet.placementOfWorkers);
  return polls ? Requeue(std::chrono::seconds(5)) : std::nullopt;
}

/// A Machine's name follows from those that exist, so one whose creation got no answer is not made twice.
Result<> PoolReconciler::writeMachines(const plan::PoolPlan& plan) {
  for (const api::Machine& machine : plan.toCreate) {
    TRY(process_.checkLease());
    const auto created = environment_.machines.create(machine);
    if (!created) TRY(environment_.machines.refresh(machine.meta.name));
    TRY(created);
  }
  for (const auto& machine : plan.toRemove) {
    TRY(process_.checkLease());
    TRY(environment_.machines.remove(*machine));
  }
  return {};
}

Result<> PoolReconciler::report(const api::Pool& stored, api::Pool wanted, const plan::PoolSummary& summary) {
  const bool autoscalerIsBehind = wanted.autoscalerAnnotations != stored.autoscalerAnnotations ||
                                  wanted.hasSelector != stored.hasSelector || wanted.spec != stored.spec;
  if (autoscalerIsBehind) wanted.meta = TRY(environment_.pools.update(wanted, Part::ForAutoscaler))->meta;
  wanted.status.replicas = summary.replicas;
  wanted.status.readyReplicas = summary.readyReplicas;
  if (wanted.status == stored.status && stored.conditions.say(wanted.meta.generation, summary.condition)) return {};
  wanted.conditions.set(wanted.meta.generation, summary.condition);
  TRY(environment_.pools.update(wanted, Part::Status));
  return {};
}

}  // namespace nodefit::controller
