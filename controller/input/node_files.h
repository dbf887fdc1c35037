#pragma once

#include <string>
#include <vector>

#include "nodefit/api/model_node.h"

namespace nodefit::commands {

inline constexpr std::size_t kMaxNodeFileBytes = std::size_t{256} << 20;

/// The Nodes in a file, or on standard input ("-"): one, a list or several documents, in YAML or JSON. There is at
/// least one in the result.
Result<std::vector<api::ModelNode>> readModelNodes(const std::string& path);

}  // namespace nodefit::commands
