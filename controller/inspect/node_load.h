#pragma once

#include "inspect/node_report.h"
#include "nodefit/plan/node/commitment.h"
#include "nodefit/plan/node/incidents.h"

namespace nodefit::commands {

/// How near a node is to its limits, and what they have cost it.
struct NodeLoad {
  std::string name;
  std::string clusterId;
  std::string error;   ///< Why some or all of the rest is missing.
  api::Limits limits;  ///< Only those that it has.
  api::Sample sample;
  std::optional<plan::Commitment> commitment;
  std::vector<plan::Incident> incidents;
};

std::vector<NodeLoad> measureLoads(controller::Manager& manager, std::vector<NodeReport> nodes);

/// The same for Prometheus.
std::string renderLoads(const std::vector<NodeLoad>& loads);

}  // namespace nodefit::commands
