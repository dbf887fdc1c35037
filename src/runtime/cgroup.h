#pragma once

#include "nodefit/api/pod.h"
#include "nodefit/runtime/engine_api.h"

namespace nodefit::runtime {

/// Both read a running container's cgroup: straight from /sys when it is on this machine and in sight, and otherwise
/// from inside the container. They fail with NotFound when the files can be had in neither way.
Result<api::Limits> readCgroupLimits(const EngineApi& api, const Container& container, int cgroupVersion);
Result<api::Usage> readCgroupUsage(const EngineApi& api, const Container& container, int cgroupVersion,
                                   const api::Pods& pods);

}  // namespace nodefit::runtime
