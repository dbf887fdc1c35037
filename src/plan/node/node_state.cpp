#include "nodefit/plan/node/node_state.h"

#include "nodefit/plan/node/health.h"
#include "nodefit/plan/node/labels.h"

namespace nodefit::plan {
namespace {

/// Against the last size that took effect, so that a shrink that waits is no drift.
std::set<std::string, std::less<>> driftOf(const api::Size& applied, const Observation& seen, const api::Node& node,
                                           const api::Limits& enforced) {
  std::set<std::string, std::less<>> drifted;
  const api::Limits differing =
      api::limitsAbove(applied.limits, enforced).orElse(api::limitsBelow(applied.limits, enforced));
  api::forEachLimit([&](const auto& limit) {
    if (limit.in(differing)) drifted.emplace(limit.name);
  });
  if (api::unmetLimits(applied.limits, enforced).cpus) drifted.emplace(api::kCpu);
  for (const auto& [nodeResource, amount] : api::resourcesOfMark(node.state.mark)) {
    if (amount != node.shown(nodeResource)) {
      drifted.insert(nodeResource.resource.empty() ? "swap" : nodeResource.resource);
    }
  }
  if (node.state.mark.empty() && !applied.advertisedCapacity().empty()) drifted.emplace("the Node's mark");
  // A kubelet that has our files and is down is a matter of health.
  const bool canTell = seen.kubelet.healthy || seen.kubelet.settings.empty();
  if (seen.originals.kubeletSynced && canTell && kubeletHasDrifted(applied, seen)) {
    drifted.emplace("the size that the kubelet sees");
  }
  if (labellingFor(applied, node)) drifted.emplace("its labels or taints");
  return drifted;
}

NodeState stateFor(const api::Condition& condition) {
  return {.word = std::string(api::nameOf(condition.reason)),
          .message = condition.message,
          .ready = api::isReady(condition.reason),
          .needsAttention = !api::isReady(condition.reason) && !api::isPaused(condition.reason)};
}

NodeState needingAttention(std::string word, std::string message) {
  return {.word = std::move(word), .message = std::move(message), .needsAttention = true};
}

NodeState stateOfBinding(const DesiredBinding& desired, const api::Condition& condition,
                         const api::Checked<Observation>& seen, WallTime now) {
  if (desired.restores() && !api::isFault(condition.reason)) {
    return needingAttention("Deleting", "it waits to be restored; if no operator runs, `nodefit reconcile` does that");
  }
  if (!seen) return stateFor(seen.error());
  const std::optional<ObservedContainer>& container = seen->container;
  if (container && !container->running) return stateFor(notRunning(desired.node.get(), container->name));
  const std::optional<api::Condition> trouble = troubleWithHealth(*seen, now);
  if (trouble && api::isReady(condition.reason)) return stateFor(*trouble);
  if (condition.reason != api::Reason::Progressing) return stateFor(condition);
  return stateFor({condition.reason,
                   "a change of its size has not finished; if no operator runs, `nodefit reconcile` finishes it"});
}

/// Null unless `nodefit stop` has stopped it, and nothing has started it since.
const api::Node* stoppedNodeIn(const Observation& seen) {
  if (seen.run() != WallTime()) return nullptr;
  return seen.node && seen.node->state.isStopped ? &*seen.node : nullptr;
}

}  // namespace

NodeState stateOf(const DesiredBinding* desired, const api::Condition& condition, const api::Checked<Observation>& seen,
                  WallTime now) {
  if (const api::Node* stopped = seen ? stoppedNodeIn(*seen) : nullptr) {
    return stateFor(notRunning(stopped, stopped->name));
  }
  if (desired == nullptr) return {.word = "Unsized"};
  if (!desired->existing) {
    return needingAttention("Pending",
                            fmt::format("profile {} selects it; if no operator runs, `nodefit reconcile` sizes it",
                                        desired->assignment.profile));
  }
  NodeState state = stateOfBinding(*desired, condition, seen, now);
  const std::optional<api::Size>& applied = desired->existing->status.applied;
  if (!applied || !seen) return state;
  const std::optional<api::Node>& node = seen->node;
  const std::optional<ObservedContainer> container = seen->wholeContainer();
  if (!node || !container || !container->running) return state;
  auto drifted = driftOf(*applied, *seen, *node, container->limits);
  const bool isReplaced = !desired->existing->originals.empty() && seen->originals.containerId.empty();
  if (isReplaced) drifted.emplace("its container");
  if (state.ready && !drifted.empty()) {
    const std::vector<std::string> names(drifted.begin(), drifted.end());
    state = needingAttention("Drifted",
                             fmt::format("something else has changed {}; if no operator runs, `nodefit reconcile` "
                                         "puts that back",
                                         join(names, " and ")));
  }
  state.needsAttention |= !drifted.empty();
  state.drifted = std::move(drifted);
  return state;
}

}  // namespace nodefit::plan
