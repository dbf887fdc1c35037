#pragma once

#include <optional>

#include "nodefit/api/machine.h"
#include "nodefit/api/node.h"

namespace nodefit::plan {

/// The bounds that a plan lowers, and that what runs on the node must therefore fit. Absent ones are not lowered.
struct ShrinkGuard {
  api::ResourceList allocatable;
  std::optional<api::MilliCpu> cpuQuota;  ///< Only on cgroup v1, where no pod's limit may exceed it.
  std::optional<api::Bytes> memory;
  std::optional<api::Bytes> podMemory;
  std::optional<api::Processes> processes;

  [[nodiscard]] bool needsDemand() const { return !allocatable.empty() || cpuQuota; }
  [[nodiscard]] bool needsUsage() const { return memory || podMemory || processes; }

  [[nodiscard]] api::Judged<> check(const api::PodDemand& demand) const;
  /// Use must leave a tenth of each bound free. The messages hold no live figure, so that status stays still.
  [[nodiscard]] api::Judged<> check(const api::Usage& usage) const;
};

}  // namespace nodefit::plan
