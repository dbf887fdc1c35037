#pragma once

#include "inspect/node_load.h"

namespace nodefit::commands {

void sayLoads(const std::vector<NodeLoad>& loads);
void sayLoadsAsJson(const std::vector<NodeLoad>& loads, bool onOneLine);

}  // namespace nodefit::commands
