#pragma once

#include "nodefit/agent/kernel.h"

/// Holds the node's link to a rate. What leaves passes a token bucket on the link. What arrives is led through a
/// device of ours, since only what a device sends can be queued.
namespace nodefit::agent {

inline constexpr const char* kLink = "eth0";

/// An absent rate takes our queues away.
Result<> shapeLink(const System& node, std::optional<api::BitRate> rate);
/// As the kernel has it, and as `wanted` names it if that is the same. Absent unless both directions are held alike.
std::optional<api::BitRate> shapedRate(const System& node, std::optional<api::BitRate> wanted);
/// Why our queues cannot be put in place, and the fix. Empty if they can.
std::string linkObstacle(const System& node);

}  // namespace nodefit::agent
