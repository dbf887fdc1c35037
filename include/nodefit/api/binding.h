#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nodefit/api/node.h"
#include "nodefit/api/profile.h"

namespace nodefit::api {

/// What a node was like before we changed it. Something is listed from just before our first change to it until it
/// has been put back, so this is also the list of what we must undo.
struct Originals {
  std::string containerId;
  std::string engineId;
  Limits limits;
  NodeResources resources;
  bool kubeletSynced = false;

  [[nodiscard]] bool empty() const { return limits.empty() && resources.empty() && !kubeletSynced; }
  /// These, and what only `others` lists.
  [[nodiscard]] Originals orElse(const Originals& others) const;
  bool operator==(const Originals&) const = default;
};

/// The part of a binding's spec that the profile reconciler writes.
struct Assignment {
  std::string clusterId;
  std::optional<KubeConfigRef> kubeConfig;
  std::string nodeName;
  std::string profile;  ///< The first of the profiles that it takes a field from. Empty once orphaned.
  Size size;
  std::string engineId;              ///< Set when `size.limits.cpus` is a slice: the engine that it is a slice of.
  std::optional<Condition> refusal;  ///< Why the profile could not be resolved to a size for this node.
  ShrinkPolicy shrinkPolicy = ShrinkPolicy::Safe;
  DeletionPolicy deletionPolicy = DeletionPolicy::Restore;
  bool suspend = false;
  /// The profile that gives or unsets each field, or "" for one of `orphaned`. Empty where `profile` gives them all.
  StringMap sources;
  Fields orphaned;      ///< What a deleted profile has left, as the layer beneath those that merge.
  bool forced = false;  ///< A command's `--force` holds for this size, until the node has it.

  /// The fields that come to this size, and the profile that gave each.
  [[nodiscard]] Fields fields() const;
  [[nodiscard]] StringMap sourceOfEachField() const;
  /// Such as "set-node-a: limits.cpu; set-all: limits.memory, labels".
  [[nodiscard]] std::string sourcesText() const;
  /// Every profile that it takes a field from.
  [[nodiscard]] std::set<std::string> profiles() const;
  bool operator==(const Assignment&) const = default;
};

/// The fields of a binding's spec that `encodeAssignment` leaves out when they are empty.
inline constexpr auto kOptionalAssignmentFields = std::to_array<std::string_view>(
    {"profile", "engineID", "suspend", "refusal", "kubeConfig", "sources", "orphaned", "forced"});

/// The part of a binding's status that is not conditions.
struct BindingStatus {
  std::string container;
  std::string identity;  ///< See `identityOf`.
  std::string heldBy;
  std::optional<Size> applied;  ///< The last size that took effect whole. The node keeps it while a new one is refused.

  bool operator==(const BindingStatus&) const = default;
};

/// Stands for one run of a container, and the machine ID that was found in it. Empty for a Node that reports none.
std::string identityOf(std::string_view containerName, WallTime startedAt, std::string_view machineId);

struct Binding {
  Meta meta;
  Assignment assignment;
  std::vector<Originals> originals;  ///< Oldest container first.
  BindingStatus status;
  Conditions conditions;
  std::string damage;  ///< Why it could not be read, if it could not. A damaged binding is not acted on.

  /// Progressing unless the conditions are of this generation.
  [[nodiscard]] Condition currentCondition() const;
  /// Null unless it lists that container.
  [[nodiscard]] const Originals* originalsOf(std::string_view containerId) const;
  [[nodiscard]] bool lists(std::string_view containerId) const { return originalsOf(containerId) != nullptr; }
};

std::string bindingName(std::string_view clusterId, std::string_view nodeName);

Binding decodeBinding(const Value& object);
Json encodeAssignment(const Assignment& assignment);
Json encodeStatus(const BindingStatus& status);
Json encodeLimits(const Limits& limits);
Result<Limits> decodeLimits(const Value& value);
Json encodeSize(const Size& size);
Result<Size> decodeSize(const Value& value);
Json encodeOriginals(const Originals& originals);
Result<Originals> decodeOriginals(const Value& value);

}  // namespace nodefit::api
