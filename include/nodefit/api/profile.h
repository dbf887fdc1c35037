#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nodefit/api/fields.h"
#include "nodefit/api/object.h"
#include "nodefit/api/selector.h"

namespace nodefit::api {

inline constexpr std::string_view kProfileKind = "NodeResourceProfile";
/// While a profile has this label, a pod that asks for an extended resource tolerates the taint of that name.
inline constexpr const char* kTolerationsLabel = "nodefit.dev/tolerate-resources";

/// Where the kubeconfig of a workload cluster is kept.
struct KubeConfigRef {
  std::string secretNamespace;
  std::string secretName;
  std::string key;
  std::string server;

  auto operator<=>(const KubeConfigRef&) const = default;
};

Json encodeKubeConfigRef(const KubeConfigRef& ref);

enum class MergePolicy : std::uint8_t { Replace, Merge };

struct ProfileSpec {
  Selector nodeSelector;
  std::int64_t priority = 0;
  std::optional<MergePolicy> mergePolicy;  ///< Absent: Replace.
  Fields fields;
  std::set<std::string> unset;  ///< Fields, or whole sections, that the profiles beneath it may not give.
  bool suspend = false;
  std::optional<KubeConfigRef> kubeConfig;

  [[nodiscard]] bool merges() const { return mergePolicy == MergePolicy::Merge; }
  /// Whether it has nothing to give to any node.
  [[nodiscard]] bool isEmpty() const { return merges() && fields.empty() && unset.empty(); }
  /// Such as "cpu 1, total memory 50%, no limits.swap".
  [[nodiscard]] std::string text() const;
  bool operator==(const ProfileSpec&) const = default;
};

struct NodeCounts {
  std::int64_t matched = 0;
  std::int64_t won = 0;
  std::int64_t ready = 0;

  bool operator==(const NodeCounts&) const = default;
};

/// One mistake in a profile or a pool.
struct Problem {
  std::string field;  ///< Such as "spec.limits.memory".
  std::string message;
};

Condition describeProblems(const std::vector<Problem>& problems);

struct Profile {
  Meta meta;
  ProfileSpec spec;               ///< With problems, only the policies and `kubeConfig` can be relied on.
  std::vector<Problem> problems;  ///< Every rule that it breaks, the schema's included.
  Conditions conditions;
  NodeCounts nodes;
  Value object;  ///< What it was read from, in its author's spelling.
};

/// A profile as a person wrote it, in the form that the API server takes: a bare fraction is quoted, and a label with
/// no value has the empty one, where it would otherwise be dropped and select every node.
Value normalizeProfile(const Value& object);

/// Reads a profile from a file or from the API server, and checks it.
Profile decodeProfile(const Value& object);

/// The object of a profile with this spec.
Value encodeProfile(const std::string& name, const ProfileSpec& spec, const StringMap& labels = {});

}  // namespace nodefit::api
