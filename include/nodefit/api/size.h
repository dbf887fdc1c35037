#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "nodefit/api/cpuset.h"
#include "nodefit/api/units.h"

namespace nodefit::api {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kPods = "pods";
inline constexpr std::string_view kStorage = "ephemeral-storage";

/// A resource that only we advertise, such as nvidia.com/gpu. The kubelet computes all the others.
inline bool isExtendedResource(std::string_view resource) { return resource.contains('/'); }

/// A container's limits. An absent one is not spoken of, which differs from unlimited.
struct Limits {
  std::optional<MilliCpu> cpu;
  std::optional<Bytes> memory;
  std::optional<Bytes> swap;  ///< On top of memory. Present whenever memory is.
  std::optional<Processes> pids;
  std::optional<CpuSet> cpus;

  [[nodiscard]] bool empty() const { return *this == Limits{}; }
  /// These limits, with the absent ones taken from `others`.
  [[nodiscard]] Limits orElse(const Limits& others) const;
  /// Those of these limits that `others` has too.
  [[nodiscard]] Limits alsoIn(const Limits& others) const;
  /// The smaller of the CPU limit and the number of CPUs.
  [[nodiscard]] std::optional<MilliCpu> usableCpu() const;
  /// Such as "cpu 1500m, memory 2Gi, swap 0".
  [[nodiscard]] std::string text() const;
  bool operator==(const Limits&) const = default;
};

/// Those of the `wanted` limits that `actual` does not meet, allowing for the kernel's and systemd's rounding.
Limits unmetLimits(const Limits& wanted, const Limits& actual);

struct KubeletOptions {
  bool sync = true;
  std::optional<Bytes> evictionMemory;
  std::string swapBehavior;  ///< Empty: left as it is.

  bool operator==(const KubeletOptions&) const = default;
};

/// Everything that is declared for one node. The empty size is the node as it was found.
struct Size {
  Limits limits;
  ResourceList reserved;
  ResourceList capacity;
  KubeletOptions kubelet;

  /// The capacity that the Node is to show, for each resource that this size names.
  [[nodiscard]] ResourceList advertisedCapacity() const;
  [[nodiscard]] std::string text() const;
  bool operator==(const Size&) const = default;
};

}  // namespace nodefit::api
