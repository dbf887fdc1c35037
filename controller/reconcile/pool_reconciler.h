#pragma once

#include "nodefit/plan/fleet/pool_plan.h"
#include "reconcile/environment.h"

namespace nodefit::controller {

/// Creates and deletes Machines until each pool has its replicas, and keeps what Cluster Autoscaler reads. Runs on one
/// thread, since pools compete for names and for room under a total.
class PoolReconciler {
 public:
  PoolReconciler(Environment environment, Process& process, Recorder& recorder)
      : environment_(std::move(environment)), process_(process), recorder_(recorder) {}

  Result<Requeue> reconcile();

 private:
  Result<> prepare();
  Result<Requeue> reconcileOne(const api::Pool& pool, const plan::Fleet& fleet, const plan::Decision& decision);
  Result<> writeMachines(const plan::PoolPlan& plan);
  Result<> report(const api::Pool& stored, api::Pool wanted, const plan::PoolSummary& summary);

  const Environment environment_;
  Process& process_;
  Recorder& recorder_;
};

}  // namespace nodefit::controller
