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

  bool operator==(const CpuPinning&) const = default;
};

/// Where the kubeconfig of a workload cluster is kept.
struct KubeConfigRef {
  std::string secretNamespace;
  std::string secretName;
  std::string key;
  std::string server;

  auto operator<=>(const KubeConfigRef&) const = default;
};

/// A budget that the nodes of a profile share: an amount, or a percentage of the engine's host.
template <class T>
struct Budget {
  T amount;
  std::int64_t percent = 0;

  [[nodiscard]] T on(T host) const { return percent == 0 ? amount : T{host.value * percent / 100}; }
  [[nodiscard]] std::string text() const { return percent == 0 ? amount.text() : std::to_string(percent) + "%"; }
  bool operator==(const Budget&) const = default;
};

struct Total {
  std::optional<Budget<MilliCpu>> cpu;
  std::optional<Budget<Bytes>> memory;
  bool isCeiling = false;  ///< scope: Selected. The selected nodes that other profiles win count against it too.

  [[nodiscard]] bool empty() const { return !cpu && !memory; }
  [[nodiscard]] bool dependsOnHost() const { return (cpu && cpu->percent > 0) || (memory && memory->percent > 0); }
  bool operator==(const Total&) const = default;
};

struct ProfileSpec {
  Selector nodeSelector;
  std::int64_t priority = 0;
  Size size;  ///< Without the CPUs and the shares of `total`, which differ from node to node.
  Total total;
  std::optional<CpuPinning> pinning;
  ShrinkPolicy shrinkPolicy = ShrinkPolicy::Safe;
  DeletionPolicy deletionPolicy = DeletionPolicy::Restore;
  bool suspend = false;
  std::optional<KubeConfigRef> kubeConfig;

  /// Such as "cpu 1, total memory 50%, pinned".
  [[nodiscard]] std::string text() const;
  bool operator==(const ProfileSpec&) const = default;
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

/// A profile as a person wrote it, in the form that the API server takes: a bare fraction is quoted, and a label with
/// no value has the empty one, where it would otherwise be dropped and select every node.
Value normalizeProfile(const Value& object);

/// Reads a profile from a file or from the API server, and checks it.
Profile decodeProfile(const Value& object);

/// Refuses a size whose reservations leave nothing for pods.
std::vector<Problem> checkReservations(const Size& size);

}  // namespace nodefit::api
