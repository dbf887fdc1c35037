#include "nodefit/api/cgroup_text.h"

#include <algorithm>
#include <span>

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

std::vector<std::string> kubeletCgroups(const std::string& root, std::vector<std::string> names) {
  if (!root.empty()) names.insert(names.begin(), root);
  std::string slices;
  for (std::size_t depth = 1; depth <= names.size(); ++depth) {
    slices += join(std::span(names).first(depth), "-") + ".slice/";
  }
  return {slices, join(names, "/") + "/"};
}

std::string podOfCgroup(std::string_view path) {
  bool isBelowPods = false;
  for (const std::string_view name : split(path, '/')) {
    // The engine's driver names the cgroups above the node, and the kubelet's those in it. systemd's names have all
    // their parents' in front, and underscores for the dashes in a UID.
    const std::string_view own = name.ends_with(".slice") ? cut(name.substr(name.rfind('-') + 1), '.').first : name;
    if (isBelowPods && own.starts_with("pod")) {
      std::string uid(own.substr(3));
      std::ranges::replace(uid, '_', '-');
      return uid;
    }
    isBelowPods |= own == "kubepods";
  }
  return "";
}

}  // namespace nodefit::api
