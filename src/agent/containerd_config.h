#pragma once

#include "nodefit/agent/root.h"

namespace nodefit::agent {

/// Each is empty where the configuration does not name it.
struct ContainerdRuntime {
  std::string defaultName;
  std::string runcBinary;
};

/// Reads the file, and then those that it imports, which override it.
Result<ContainerdRuntime> readContainerdRuntime(const Root& files, const std::string& config);

}  // namespace nodefit::agent
