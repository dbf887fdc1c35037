#pragma once

#include "nodefit/agent/kernel.h"
#include "nodefit/api/sample.h"

namespace nodefit::agent {

/// Takes a fifth of a second, since two of its readings are rates.
api::Sample takeSample(const System& node, const std::string& containerId);

}  // namespace nodefit::agent
