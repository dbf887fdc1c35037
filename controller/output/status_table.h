#pragma once

#include "inspect/node_report.h"

namespace nodefit::commands {

/// All that `status` has found.
struct StatusReport {
  std::vector<NodeReport> nodes;
  std::vector<api::Limits> used;  ///< By each of those.
  std::vector<ProfileNote> profiles;
  std::vector<PoolReport> pools;
};

void sayStatus(const StatusReport& status);
void sayStatusAsJson(const StatusReport& status);

}  // namespace nodefit::commands
