#pragma once

#include "nodefit/runtime/engine_api.h"

namespace nodefit::provision {

/// The output of a program in a node. An exit status other than 0 is Failed, with what the program said.
Result<std::string> runIn(const runtime::EngineApi& api, const std::string& id, const std::vector<std::string>& command,
                          Duration timeout = std::chrono::minutes(1));

}  // namespace nodefit::provision
