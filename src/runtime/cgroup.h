#pragma once

#include "nodefit/api/pod.h"
#include "nodefit/runtime/engine.h"

namespace nodefit::runtime {

/// Both read a running container's cgroup: straight from /sys when it is on this machine and in sight, and otherwise
/// from inside the container. They fail with NotFound when the files can be had in neither way.
Result<api::Limits> readCgroupLimits(const Engine& engine, const Container& container);
Result<api::Usage> readCgroupUsage(const Engine& engine, const Container& container, const api::Pods& pods);

}  // namespace nodefit::runtime
