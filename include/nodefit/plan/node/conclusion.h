#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "nodefit/plan/node/node_plan.h"
#include "nodefit/plan/node/wait.h"

/// The last of the three decisions about a node: what to report, and when to look again.
namespace nodefit::plan {

/// How a node stands once every step to its target has been taken.
struct Arrival {
  Hold hold;
  std::vector<std::string> notes;
  std::optional<api::Condition> shortfall;  ///< Why the node is not Ready all the same.
  std::optional<Duration> requeueAfter;     ///< Where a change is due that no event will tell of.
};

Arrival arrivalBy(const NodePlan& plan, const Target& target, const Observation& seen);
/// Adds to it that the Node, or its synced kubelet, is down.
Arrival withHealth(Arrival arrival, const Observation& seen, WallTime now);

/// How one pass at a target ends: the node has arrived, must wait, or is refused.
using Ending = std::variant<Arrival, Wait, api::Condition>;
api::Condition conditionOf(const Ending& ending, const api::Size& size);

/// What came of one pass at a target.
struct Outcome {
  Target target;
  Ending ending;
  api::Goal failedGoal;  ///< The target's own, unless the node was still on trial for an earlier one.
  api::Limits resized;
  bool restartedKubelet = false;
  bool restartedNode = false;

  [[nodiscard]] const Arrival* arrival() const { return std::get_if<Arrival>(&ending); }
  [[nodiscard]] const api::Condition* refusal() const { return std::get_if<api::Condition>(&ending); }
  [[nodiscard]] api::Condition condition() const { return conditionOf(ending, target.size); }
};

/// What one reconcile saw and did.
struct Report {
  std::optional<api::Condition> obstacle;  ///< What kept it from getting as far as a target.
  std::optional<Outcome> outcome;
  std::optional<ObservedContainer> container;  ///< As it was left, and likewise the Node.
  std::optional<api::Node> node;
  bool leftMarked = false;  ///< A restore gave up on the Node, whose cluster is out of reach.

  [[nodiscard]] const Arrival* arrival() const { return outcome ? outcome->arrival() : nullptr; }
};

struct Event {
  bool warning = false;
  std::string reason;
  std::string note;
};

struct Conclusion {
  api::Condition condition;  ///< Progressing is not written: it says only that the next reconcile goes on.
  api::BindingStatus status;
  std::vector<Event> events;
  bool restored = false;                 ///< The binding's finalizer is to go.
  std::optional<Duration> requeueAfter;  ///< Absent: back off, as after an error.
  bool repairedDrift = false;
  bool blockedShrink = false;
};

/// Whether the Node shows other resources than its own mark lists.
bool wasReset(const api::Node& node);

/// What the engine's answer to a change of limits from `before` means.
api::Checked<> checkResized(const Observation& seen, const api::Limits& before, const api::Limits& changes,
                            const Result<>& answer);
/// Success is what the engine or the cgroup reads back.
api::Checked<> checkReadBack(const ObservedContainer& container, const api::Limits& changes);

/// Also brings `memory` up to date.
Conclusion conclude(const api::Binding& binding, const Report& report, ReconcileState& state, Time now);

/// The sentence for a Node that a restore could not reach.
std::string leftMarkedAdvice(const std::string& nodeName);

}  // namespace nodefit::plan
