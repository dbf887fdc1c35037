#include "session/pool_rollout.h"

#include <algorithm>

namespace nodefit::commands {

PoolRollout::PoolRollout(controller::Manager& manager, const std::vector<controller::PoolPreview>& pools)
    : manager_(manager), pools_(pools) {
  for (const auto& machine : manager.machines.all()) {
    const api::Reason reason = plan::conditionOf(*machine).reason;
    const bool isOfEarlierAttempt = reason == api::Reason::JoinFailed;
    if (api::isReady(reason) || api::isPaused(reason) || isOfEarlierAttempt) settled_.insert(machine->meta.uid);
  }
  for (const controller::PoolPreview& followed : pools) {
    for (const auto& machine : followed.plan.toRemove) removing_.insert(machine->meta.name);
  }
}

api::Condition PoolRollout::conditionOf(const controller::PoolPreview& followed) const {
  const auto pool = manager_.pools.find(followed.pool.meta.name);
  if (!pool && followed.pool.meta.deletedAt) return {api::Reason::Scaled};
  if (!pool) return {api::Reason::InvalidSpec, "somebody else has deleted it meanwhile"};
  const auto isStillThere = [this](const auto& failed) {
    const auto machine = manager_.machines.find(failed->meta.name);
    return machine && machine->meta.uid == failed->meta.uid;
  };
  const bool awaitsRetry = followed.isConcerned && std::ranges::any_of(followed.failed, isStillThere);
  const bool isCurrent = pool->conditions.observedGeneration == pool->meta.generation;
  if (!isCurrent || awaitsRetry) return {api::Reason::Progressing, "no operator has looked at it yet"};
  const api::Condition& stored = pool->conditions.ready;
  const bool isOvertaken = stored.reason == api::Reason::VolumeInUse && followed.deletesVolumes;
  return isOvertaken || (pool->meta.deletedAt && api::isReady(stored.reason)) ? api::Condition{} : stored;
}

void PoolRollout::report(const api::Machine& machine) {
  const auto [reason, message] = plan::conditionOf(machine);
  const std::string node = machine.nodeName();
  if (machine.meta.deletedAt && machine.status.hasNode) removing_.insert(machine.meta.name);
  if (message.empty() || (settled_.contains(machine.meta.uid) && !removing_.contains(machine.meta.name))) return;
  if (!api::isReady(reason)) {
    const std::string word = api::isInProgress(reason) ? "" : fmt::format("{}: ", api::nameOf(reason));
    progress_.update(node, toneOf(reason), fmt::format("{}: {}{}", node, word, message));
  } else if (!removing_.contains(machine.meta.name)) {
    const controller::BindingPointer binding = manager_.bindings.find(api::bindingName(manager_.owner, node));
    progress_.update(node, Tone::Good,
                     fmt::format("{}: joined, {}", node, briefly(binding ? binding->assignment.size : api::Size{})));
    settled_.insert(machine.meta.uid);
  }
}

PoolRollout::State PoolRollout::poll() {
  State state = State::Done;
  bool anyIsUnderWay = false;
  for (const controller::PoolPreview& followed : pools_) {
    // Read first: what is printed below is then no older.
    const api::Reason reason = conditionOf(followed).reason;
    for (const auto& machine : manager_.machines.all()) {
      if (machine->pool == followed.pool.meta.name) report(*machine);
    }
    const bool hasFailed = api::isStalled(reason) || reason == api::Reason::JoinFailed;
    const bool isRetried = api::isFault(reason) && !hasFailed && followed.isConcerned;
    anyIsUnderWay |= api::isInProgress(reason) || isRetried;
    if (hasFailed && followed.isConcerned) state = State::Failed;
  }
  std::erase_if(removing_, [this](const std::string& name) {
    if (manager_.machines.find(name)) return false;
    sayStep(Tone::Good, fmt::format("{}: removed", api::splitName(name).second));
    return true;
  });
  return anyIsUnderWay ? State::UnderWay : state;
}

std::vector<std::string> PoolRollout::conclude() const {
  std::vector<std::string> failures;
  std::vector<std::string> deleted;
  for (const controller::PoolPreview& followed : pools_) {
    const std::string& name = followed.pool.meta.name;
    const auto [reason, message] = conditionOf(followed);
    if (!followed.isConcerned) continue;
    if (!api::isReady(reason) && !api::isPaused(reason)) {
      failures.push_back(fmt::format("pool {} is not ready: {}: {}", name, api::nameOf(reason), message));
    } else if (followed.pool.meta.deletedAt) {
      deleted.push_back(name);
    } else if (pools_.size() == 1 || api::isPaused(reason)) {
      say(fmt::format("Pool {}: {}.", name, message));
    }
  }
  if (!deleted.empty()) {
    say(wrapped(fmt::format("Deleted {}: {}.", counted(deleted.size(), "pool"), join(deleted, ", "))));
  }
  return failures;
}

}  // namespace nodefit::commands
