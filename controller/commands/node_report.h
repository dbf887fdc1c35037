#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/commands.h"
#include "nodefit/plan/node_state.h"

namespace nodefit::commands {

/// How one node is now, whatever its binding last said.
struct NodeReport {
  std::string name;
  std::string clusterId;
  controller::BindingPointer binding;  ///< Null for a node that is not sized.
  controller::NodePointer node;
  std::shared_ptr<controller::NodeContainer> container;
  std::optional<plan::ObservedContainer> observed;
  std::string error;  ///< Why it could not be looked at.
  plan::NodeState state;
};

/// Every binding, and then every other Node of the clusters in reach.
std::vector<NodeReport> examineNodes(controller::Manager& manager, const std::stop_token& stop);

}  // namespace nodefit::commands
