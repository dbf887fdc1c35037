#pragma once

#include "reconcile/observer.h"

namespace nodefit::controller {

/// What the binding reconciler would do to one node, from the same decisions. Nothing is changed.
struct Forecast {
  std::shared_ptr<NodeContainer> container;
  plan::Observation seen;
  plan::ReconcileState state;  ///< What a reconciler would remember of that probe.
  api::Checked<plan::NodePlan> plan;
  api::Condition condition;           ///< What it would end in.
  std::vector<std::string> warnings;  ///< Of what `Force` would do.
};

/// A node that is about to be given more may be unable to run a command until then.
enum class Probing : std::uint8_t { Inside, InsideUnlessGrowing };

Forecast forecast(const Environment& environment, const plan::DesiredBinding& desired, const Process& process,
                  Probing probing = Probing::Inside);

/// A node's condition as a reconcile would report it now. The stored one may name a fault that has passed, such as a
/// paused container, with no operator there to see that.
api::Condition presentCondition(const Environment& environment, const plan::DesiredBinding& desired,
                                const Process& process);

}  // namespace nodefit::controller
