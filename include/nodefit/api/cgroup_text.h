#pragma once

#include <cstdint>
#include <string_view>

#include "nodefit/api/units.h"

/// What a cgroup's files say, for those who read them from inside a node and from outside.
namespace nodefit::api {

/// Of lines such as "nr_periods 12". Zero if there is none.
std::int64_t counterIn(std::string_view lines, std::string_view name);

/// The memory that cannot simply be dropped, as the kubelet counts it. `statistics` is the text of memory.stat.
Bytes workingSet(Bytes usage, std::string_view statistics, bool cgroupV1);

}  // namespace nodefit::api
