#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nodefit/plan/node/disk.h"
#include "nodefit/plan/node/observation.h"

namespace nodefit::plan {

/// The bounds that a plan lowers, and that what runs on the node must therefore fit. Absent ones are not lowered.
/// Use must leave a tenth of each bound free. No message holds a live number, so that status stays still.
struct ShrinkGuard {
  api::ResourceList allocatable;
  api::Limits node;
  api::Limits pods;
  api::Taints evictingTaints;             ///< Every pod must tolerate these.
  std::optional<api::Bytes> swap;         ///< What is swapped out beyond this counts as memory in use.
  bool forced = false;                    ///< Waives those. The rest hold even so.
  std::optional<api::MilliCpu> cpuQuota;  ///< Only on cgroup v1, where no pod's limit may exceed it.
  bool controlPlane = false;              ///< Its static pods must fit `node` and `pods` by themselves,
  api::ResourceList staticAllocatable;    ///< and request no more than this.
  std::optional<DiskMove> disk;
  /// The agent's limits that are new to the node, and a disk that changes. The agent checks for them first.
  api::Limits ofAgent;
  bool isRestore = false;  ///< There is then no size to raise.

  [[nodiscard]] bool needsPods() const;
  [[nodiscard]] bool needsUsage() const;
  /// TooSmall for a control plane that could not run, and otherwise ShrinkBlocked. Names every obstacle.
  [[nodiscard]] api::Checked<> check(const Load& load) const;
  /// What `Force` goes ahead with, and `Safe` would not.
  [[nodiscard]] std::vector<std::string> casualties(const Load& load) const;
};

}  // namespace nodefit::plan
