#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nodefit/api/object.h"
#include "nodefit/api/selector.h"
#include "nodefit/api/size.h"

namespace nodefit::api {

inline constexpr std::string_view kProfileKind = "NodeResourceProfile";

enum class ShrinkPolicy : std::uint8_t { Safe, Force };
enum class DeletionPolicy : std::uint8_t { Restore, Orphan };

struct CpuPinning {
  std::optional<CpuSet> pool;
  std::optional<int> cpusPerNode;
  bool share = false;
};

/// Where the kubeconfig of a workload cluster is kept.
struct KubeConfigRef {
  std::string secretNamespace;
  std::string secretName;
  std::string key;
  std::string server;

  auto operator<=>(const KubeConfigRef&) const = default;
};

struct ProfileSpec {
  Selector nodeSelector;
  std::int64_t priority = 0;
  Size size;  ///< Without `limits.cpus`, which differs from node to node.
  std::optional<CpuPinning> pinning;
  ShrinkPolicy shrinkPolicy = ShrinkPolicy::Safe;
  DeletionPolicy deletionPolicy = DeletionPolicy::Restore;
  bool suspend = false;
  std::optional<KubeConfigRef> kubeConfig;
};

struct NodeCounts {
  std::int64_t matched = 0;
  std::int64_t won = 0;
  std::int64_t ready = 0;

  bool operator==(const NodeCounts&) const = default;
};

/// One mistake in a profile.
struct Problem {
  std::string field;  ///< Such as "spec.limits.memory".
  std::string message;
};

struct Profile {
  Meta meta;
  ProfileSpec spec;               ///< With problems, only the policies and `kubeConfig` can be relied on.
  std::vector<Problem> problems;  ///< Every rule that it breaks, the schema's included.
  Conditions conditions;
  NodeCounts nodes;
};

/// Reads a profile from a file or from the API server, and checks it.
Profile decodeProfile(const Value& object);

/// Refuses a size whose reservations leave nothing for pods.
std::vector<Problem> checkReservations(const Size& size);

}  // namespace nodefit::api
