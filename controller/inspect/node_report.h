#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nodefit/plan/fleet/pool_plan.h"
#include "nodefit/plan/node/commitment.h"
#include "nodefit/plan/node/node_state.h"
#include "session/options.h"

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
  std::optional<api::KubeletState> kubelet;  ///< Only a synced kubelet has been probed.
  std::optional<plan::Commitment> commitment;
};

/// Whose machine ID is compared with its Node's. Reading one costs more than all the rest of a report.
enum class Identify : std::uint8_t {
  Every,
  Unrecorded,  ///< Not a container that the node's binding lists: it was compared before it was sized.
};

/// Every binding, and then every other Node of the clusters in reach. Nothing has been looked at yet.
std::vector<NodeReport> listNodes(controller::Manager& manager, const plan::Fleet& fleet);
/// Fills in the Node and the container.
api::Checked<> locate(controller::Manager& manager, NodeReport& report, Identify identify);
/// With no names, all are kept.
Result<> keepOnly(std::vector<NodeReport>& reports, const std::vector<std::string>& names);

/// Those of `listNodes`, each with its state.
std::vector<NodeReport> examineNodes(controller::Manager& manager, Identify identify, const std::stop_token& stop);

struct ProfileNote {
  std::string name;
  api::Condition condition;

  [[nodiscard]] bool isFault() const { return !api::isReady(condition.reason); }
};

/// The profiles that no node's row would tell of: those that have no node, and those whose total is overdrawn.
std::vector<ProfileNote> profilesWithoutEffect(controller::Manager& manager, const std::stop_token& stop);

/// A pool as it is now, whatever its status last said.
struct PoolReport {
  api::Pool pool;
  plan::PoolSummary summary;

  [[nodiscard]] bool isFault() const {
    return !api::isReady(summary.condition.reason) && !api::isPaused(summary.condition.reason);
  }
};

std::vector<PoolReport> examinePools(controller::Manager& manager, const std::stop_token& stop);

}  // namespace nodefit::commands
