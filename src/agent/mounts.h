#pragma once

#include "nodefit/agent/root.h"

namespace nodefit::agent {

struct Mount {
  std::string point;
  bool isShared = false;
};

/// Those of this process.
inline std::vector<Mount> mountsIn(const Root& files) {
  const std::string table = files.read("/proc/self/mountinfo");
  std::vector<Mount> mounts;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> columns = split(line, ' ');
    if (columns.size() > 4) mounts.push_back({std::string(columns[4]), line.contains(" shared:")});
  }
  return mounts;
}

}  // namespace nodefit::agent
