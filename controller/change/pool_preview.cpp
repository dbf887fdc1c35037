#include "change/pool_preview.h"

#include <algorithm>

#include "nodefit/plan/edit/progress.h"

namespace nodefit::controller {
namespace {

void takeOutOf(plan::Fleet& fleet, const api::Machine& going) {
  const std::string node = going.nodeName();
  const std::string binding = api::bindingName(fleet.ownClusterId, node);
  std::erase_if(fleet.nodes[fleet.ownClusterId], [&node](const auto& one) { return one->name == node; });
  std::erase_if(fleet.bindings, [&binding](const auto& one) { return one->meta.name == binding; });
  for (auto& machine : fleet.machines) {
    if (machine->meta.name != going.meta.name) continue;
    api::Machine deleted = going;
    deleted.meta.deletedAt = WallTime();
    machine = std::make_shared<const api::Machine>(std::move(deleted));
  }
}

}  // namespace

std::vector<PoolPreview> previewRemovals(const plan::Edit& edit, const Environment& environment, bool deletesVolumes,
                                         plan::Fleet& fleet) {
  std::vector<PoolPreview> previews;
  if (fleet.pools.empty()) return previews;
  const plan::Decision decision = plan::decide(fleet);
  plan::Snapshot<api::Machine> going;
  for (const auto& pool : fleet.pools) {
    PoolPreview& preview = previews.emplace_back(*pool, plan::concerns(edit, *pool));
    preview.deletesVolumes = deletesVolumes && preview.isConcerned;
    plan::PoolPlan& plan = preview.plan;
    const Result<plan::PoolPlan> observed = observePoolPlan(environment, *pool, fleet, decision);
    plan = observed.value_or(plan::PoolPlan{});
    if (!observed) plan.refusal = {api::Reason::ClusterUnreachable, observed.error().message};
    const bool isOfGrowth = observed && plan.keptForVolumes.empty();
    if (isOfGrowth || preview.deletesVolumes) plan.refusal.reset();
    std::ranges::copy(plan.toRemove, std::back_inserter(going));
    if (!plan.refusal) std::ranges::copy(plan.keptForVolumes, std::back_inserter(going));
    for (const auto& machine : fleet.machines) {
      if (machine->pool != pool->meta.name) continue;
      preview.isUnderWay |= api::isInProgress(plan::conditionOf(*machine).reason);
      if (machine->status.phase == api::MachinePhase::Failed) preview.failed.push_back(machine);
      if (machine->meta.deletedAt && !machine->status.containerId.empty()) going.push_back(machine);
    }
  }
  for (const auto& machine : going) takeOutOf(fleet, *machine);
  return previews;
}

void previewAdditions(const Environment& environment, const plan::Fleet& fleet, const plan::Decision& decision,
                      std::vector<PoolPreview>& pools) {
  const api::Checked<plan::KindCluster> cluster = plan::kindClusterOf(fleet.ownNodes(), fleet.machines);
  ModelKubelet modelKubelet(kModelProbeLifetime);
  std::int64_t newWorkers = 0;
  PoolPreview* lastToGrow = nullptr;
  for (PoolPreview& preview : pools) {
    if (preview.plan.refusal || preview.pool.meta.deletedAt) continue;
    const plan::PoolPlan growth = plan::planPool(preview.pool, fleet, decision, {});
    preview.plan.toCreate = growth.toCreate;
    preview.plan.refusal = growth.refusal;
    const std::vector<std::string>& names = decision.growth.at(preview.pool.meta.name).newWorkers;
    if (growth.refusal || names.empty() || !cluster || !preview.isConcerned) continue;
    const api::Checked<plan::Birth> birth =
        observeBirth(environment, *cluster, decision.expected.at(names.front()), modelKubelet);
    if (birth) preview.sizeOfNewWorkers = birth->size;
    if (!birth) preview.plan.refusal = birth.error();
    newWorkers += std::ssize(growth.toCreate);
    if (birth && !growth.toCreate.empty()) lastToGrow = &preview;
  }
  if (lastToGrow == nullptr) return;
  if (const api::Checked<> room = observeHostRoom(environment, *cluster, newWorkers); !room) {
    lastToGrow->plan.refusal = room.error();
  }
}

}  // namespace nodefit::controller
