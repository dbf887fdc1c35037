#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "nodefit/api/limits.h"
#include "nodefit/api/taint.h"

namespace nodefit::api {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kPods = "pods";
inline constexpr std::string_view kStorage = "ephemeral-storage";

/// A resource that only we advertise, such as nvidia.com/gpu. The kubelet computes all the others.
inline bool isExtendedResource(std::string_view resource) { return resource.contains('/'); }

inline bool isInBytes(std::string_view resource) { return resource == kMemory || resource == kStorage; }
/// An amount of a resource as a person would write it. The second rounds one that would be long.
std::string exactText(std::string_view resource, const Quantity& amount);
std::string roughly(std::string_view resource, const Quantity& amount);

struct KubeletOptions {
  bool sync = true;
  std::optional<Bytes> evictionMemory;
  std::string swapBehavior;  ///< Empty: left as it is.
  bool mayRestartNode = false;
  std::string evictionDisk;   ///< A quantity or a percentage. Empty: 10%.
  bool autoEviction = false;  ///< In place of `evictionMemory`: a real machine's, for a kubelet that has none.

  bool operator==(const KubeletOptions&) const = default;
};

/// Everything that is declared for one node. The empty size is the node as it was found.
struct Size {
  Limits limits;
  ResourceList reserved;
  ResourceList capacity;
  KubeletOptions kubelet;
  bool podsSeeNode = false;
  ResourceList allocatable;  ///< In the place of what would follow from an overriding capacity.
  StringMap labels;
  Taints taints;

  /// The capacity that the Node is to show, for each resource that this size names.
  [[nodiscard]] ResourceList advertisedCapacity() const;
  /// Whether pods can run out of memory within their requests.
  [[nodiscard]] bool advertisesMoreMemory() const;
  /// The hard eviction threshold, which comes off allocatable.
  [[nodiscard]] Bytes thresholdOf(std::string_view resource) const;
  [[nodiscard]] std::string text() const;
  bool operator==(const Size&) const = default;
};

}  // namespace nodefit::api
