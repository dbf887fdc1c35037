#pragma once

#include "inspect/node_report.h"

namespace nodefit::commands {

/// What each node uses right now, as far as it can be told.
std::vector<api::Limits> measureUse(const controller::Manager& manager, const std::vector<NodeReport>& reports,
                                    const std::stop_token& stop);

}  // namespace nodefit::commands
