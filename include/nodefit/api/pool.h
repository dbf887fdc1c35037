#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nodefit/api/profile.h"

namespace nodefit::api {

inline constexpr std::string_view kPoolKind = "MachineSet";
/// What a pool's Nodes register with, unless the pool says otherwise. Its Machines always have it.
inline constexpr const char* kPoolLabel = "nodefit.dev/pool";
inline constexpr std::int64_t kMostReplicas = 100;

enum class VolumePolicy : std::uint8_t { Retain, Delete };

struct ReplicaBounds {
  std::int64_t min = 0;
  std::int64_t max = 0;

  bool operator==(const ReplicaBounds&) const = default;
};

/// What a user writes.
struct PoolSpec {
  std::int64_t replicas = 0;
  std::optional<ReplicaBounds> autoscaling;  ///< With it, `replicas` is Cluster Autoscaler's.
  StringMap nodeLabels;
  VolumePolicy volumePolicy = VolumePolicy::Retain;

  [[nodiscard]] std::int64_t wantedReplicas() const;
  /// How many workers it counts as under a total.
  [[nodiscard]] std::int64_t mostReplicas() const { return autoscaling ? autoscaling->max : replicas; }
  /// Such as "2 workers" or "0 to 5 workers".
  [[nodiscard]] std::string text() const;
  bool operator==(const PoolSpec&) const = default;
};

struct PoolStatus {
  std::int64_t replicas = 0;
  std::int64_t readyReplicas = 0;
  ResourceList capacity;  ///< What a new worker has allocatable. Only for an autoscaled pool.

  bool operator==(const PoolStatus&) const = default;
};

/// A MachineSet: a number of workers that nodefit adds to a kind cluster.
struct Pool {
  Meta meta;
  PoolSpec spec;
  std::vector<Problem> problems;
  Conditions conditions;
  PoolStatus status;
  StringMap autoscalerAnnotations;  ///< The operator keeps these, and the selector.
  bool hasSelector = false;
  Value object;

  /// Without its namespace.
  [[nodiscard]] std::string shortName() const { return std::string(splitName(meta.name).second); }
};

/// How the annotations begin from which Cluster Autoscaler reads a pool's bounds, and the template of its Nodes.
inline constexpr const char* kBoundsPrefix = "nodefit.dev/cluster-api-autoscaler-node-group-";
inline constexpr const char* kTemplatePrefix = "capacity.cluster-autoscaler.kubernetes.io/";

/// Whether the operator keeps this annotation of a pool for Cluster Autoscaler.
bool isAutoscalerAnnotation(std::string_view key);
bool isPoolName(std::string_view text);
inline constexpr std::string_view kPoolNameRule = "a pool's name; use at most 63 lower-case letters, digits and '-'";

/// Reads a pool from a file or from the API server, and checks it.
Pool decodePool(const Value& object);
/// The object of a pool as a user writes it. An autoscaled pool has no `replicas` there.
Value encodePool(const std::string& name, const PoolSpec& spec, const StringMap& labels = {});

}  // namespace nodefit::api
