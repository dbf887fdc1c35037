#pragma once

#include <string>

#include "nodefit/runtime/container.h"

/// The scripts of src/capacity/node, joined for one way of starting a kubelet. Each launcher defines the same shell
/// functions, which docs/architecture.md lists, and the rest is common to all.
namespace nodefit::capacity {

/// Stays in the node, and keeps its size with no operator.
std::string scriptToInstall(runtime::Launcher launcher);

/// Is sent for each look and each change.
std::string scriptToRun(runtime::Launcher launcher);

}  // namespace nodefit::capacity
