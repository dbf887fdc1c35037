#pragma once

#include "nodefit/plan/edit/edit.h"
#include "reconcile/pool_observer.h"

namespace nodefit::controller {

/// What a command would do to one pool.
struct PoolPreview {
  api::Pool pool;  ///< As the command leaves it.
  bool isConcerned = false;
  bool deletesVolumes = false;  ///< Then those that the plan keeps for their volumes go too.
  plan::PoolPlan plan;
  std::optional<api::Size> sizeOfNewWorkers;
  plan::Snapshot<api::Machine> failed;  ///< The command has these replaced at once.
  bool isUnderWay = false;              ///< One of its Machines is being made or removed.
};

/// Takes the workers that would be removed out of the fleet, so that it then gives the sizes of those that stay.
std::vector<PoolPreview> previewRemovals(const plan::Edit& edit, const Environment& environment, bool deletesVolumes,
                                         plan::Fleet& fleet);

/// Adds the workers that would be made, and refuses those that the host or the cluster could not have.
void previewAdditions(const Environment& environment, const plan::Fleet& fleet, const plan::Decision& decision,
                      std::vector<PoolPreview>& pools);

}  // namespace nodefit::controller
