#pragma once

#include <string>
#include <string_view>

#include "nodefit/api/kubelet.h"

namespace nodefit::plan {

/// What a node's memory cgroup says.
struct MemoryUse {
  api::Bytes usage;
  std::string statistics;          ///< The text of memory.stat.
  std::optional<api::Bytes> swap;  ///< On cgroup v1 it is among the statistics.
};

/// The host's /proc/meminfo with the node's amounts. Lines have a fixed width, so that a new text fits over the old.
std::string meminfoFor(const api::KubeletSettings& settings, std::string_view hostMeminfo, const MemoryUse& use);

/// Zero if the text has no MemTotal.
api::Bytes memoryTotalOf(std::string_view meminfo);

}  // namespace nodefit::plan
