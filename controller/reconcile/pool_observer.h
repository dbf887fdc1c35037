#pragma once

#include "nodefit/plan/node/machine_step.h"
#include "nodefit/time/recent.h"
#include "reconcile/environment.h"

/// Reading what pools and Machines depend on. Nothing is changed.
namespace nodefit::controller {

/// What is on each of these workers now, by node name.
Result<std::map<std::string, plan::Occupancy>> observeOccupancies(Cluster& cluster,
                                                                  const plan::Snapshot<api::Machine>& machines);

/// It asks the API server only about a pool that has too many Machines.
Result<plan::PoolPlan> observePoolPlan(const Environment& environment, const api::Pool& pool, const plan::Fleet& fleet,
                                       const plan::Decision& decision);

/// Reads a Machine's container, Node and binding, and keeps the rest of `seen`.
api::Checked<> observeMachine(const Environment& environment, const plan::KindCluster& kind,
                              plan::MachineObservation& seen);

/// A Machine's condition as a reconcile would report it now. The stored one may be from before an outage.
api::Condition presentCondition(const Environment& environment, const plan::Fleet& fleet, const api::Machine& machine);

/// The kubelet that new workers are modelled on. Workers that are made together share one probe of it.
using ModelKubelet = Recent<Result<api::KubeletState>>;
inline constexpr Duration kModelProbeLifetime = std::chrono::seconds(30);

/// How a worker would be made, from a probe of the node that it is a copy of.
api::Checked<plan::Birth> observeBirth(const Environment& environment, const plan::KindCluster& cluster,
                                       const plan::DesiredBinding& expected, ModelKubelet& modelKubelet);

api::Checked<> observeHostRoom(const Environment& environment, const plan::KindCluster& cluster,
                               std::int64_t newWorkers);

}  // namespace nodefit::controller
