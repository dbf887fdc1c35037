#include "nodefit/api/cgroup_text.h"

#include <algorithm>

#include "nodefit/document/text.h"

namespace nodefit::api {

std::int64_t counterIn(std::string_view lines, std::string_view name) {
  for (const std::string_view line : split(lines, '\n')) {
    if (const auto [key, value] = cut(line, ' '); key == name) return toInteger(value).value_or(0);
  }
  return 0;
}

Bytes workingSet(Bytes usage, std::string_view statistics, bool cgroupV1) {
  const std::int64_t inactive = counterIn(statistics, cgroupV1 ? "total_inactive_file" : "inactive_file");
  return {std::max<std::int64_t>(usage.value - inactive, 0)};
}

}  // namespace nodefit::api
