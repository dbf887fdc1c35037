#pragma once

#include "nodefit/api/pod.h"
#include "nodefit/api/volume.h"
#include "nodefit/plan/fleet/decision.h"

/// Which Machines a pool gains and loses, and how it stands.
namespace nodefit::plan {

/// What is on a worker.
struct Occupancy {
  api::Pods pods;
  std::vector<api::Volume> volumes;  ///< Those whose data would go with it.
};

Occupancy occupancyOf(const std::string& nodeName, api::Pods pods, const std::vector<api::Volume>& allVolumes);

/// Refuses to remove a worker that holds a volume's data. `pool` is null if it has gone.
api::Checked<> checkHoldsNoData(const api::Machine& machine, const api::Pool* pool, const Occupancy& occupancy);

struct PoolPlan {
  std::vector<api::Machine> toCreate;
  Snapshot<api::Machine> toRemove;
  Snapshot<api::Machine> keptForVolumes;
  std::optional<api::Condition> refusal;  ///< Why the pool cannot become what it says.
};

/// How many of its Machines are too many.
std::int64_t surplusOf(const api::Pool& pool, const Fleet& fleet);

/// `occupancies` is by node name, and is needed only where there is a surplus.
PoolPlan planPool(const api::Pool& pool, const Fleet& fleet, const Decision& decision,
                  const std::map<std::string, Occupancy>& occupancies);

/// A pool with the annotations, replicas and capacity that Cluster Autoscaler is to read.
api::Pool forAutoscaler(api::Pool pool, const Fleet& fleet, const Decision& decision);

struct PoolSummary {
  api::Condition condition;
  std::int64_t replicas = 0;
  std::int64_t readyReplicas = 0;
  bool hasMachines = false;  ///< Those that are being deleted count here.
};

PoolSummary summarize(const api::Pool& pool, const Fleet& fleet, const PoolPlan& plan);

/// Progressing unless its conditions are of its present generation.
api::Condition conditionOf(const api::Machine& machine);

}  // namespace nodefit::plan
