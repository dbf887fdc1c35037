#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nodefit/api/units.h"

/// What a cgroup's files say, for those who read them from inside a node and from outside.
namespace nodefit::api {

/// Of lines such as "nr_periods 12". Zero if there is none.
std::int64_t counterIn(std::string_view lines, std::string_view name);

/// The memory that cannot simply be dropped, as the kubelet counts it. `statistics` is the text of memory.stat.
Bytes workingSet(Bytes usage, std::string_view statistics, bool cgroupV1);

/// Where a kubelet may keep the cgroup with these names, such as "kubepods" and "burstable", under either driver.
/// `root` is its cgroupRoot, or "". Each path ends in a slash.
std::vector<std::string> kubeletCgroups(const std::string& root, std::vector<std::string> names);

/// The UID of the pod that a cgroup is in, or "".
std::string podOfCgroup(std::string_view path);

}  // namespace nodefit::api
