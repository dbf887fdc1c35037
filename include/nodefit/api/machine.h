#pragma once

#include <optional>
#include <string>

#include "nodefit/api/object.h"

namespace nodefit::api {

inline constexpr std::string_view kMachineKind = "Machine";

enum class MachinePhase : std::uint8_t { Provisioning, Running, Deleting, Failed };

std::string_view nameOf(MachinePhase phase);

struct MachineStatus {
  MachinePhase phase = MachinePhase::Provisioning;
  WallTime since;           ///< When it last joined or failed, in whole seconds.
  std::string containerId;  ///< From the first sight of its container until that has been removed.
  std::string volume;       ///< The container's /var, which `docker rm` leaves behind.
  std::string sizeDigest;   ///< Of the size that its container is made with, from just before that is created.
  bool mayHaveToken = false;
  std::optional<WallTime> preparedAt;  ///< When its container got its record and a token, in whole seconds.
  bool mayBeJoining = false;
  bool hasJoined = false;  ///< kubeadm has finished.
  bool hasNode = false;    ///< Its Node has registered.
  std::int64_t failures = 0;
  std::string failureMessage;

  bool operator==(const MachineStatus&) const = default;
};

/// One container that nodefit has made, or is about to. Its short name is that of its container and its Node.
struct Machine {
  Meta meta;
  std::string pool;  ///< In the same namespace.
  std::string poolUid;
  std::string providerId;
  StringMap nodeLabels;
  bool isMarkedForDeletion = false;  ///< By Cluster Autoscaler, or a user: it goes first.
  // A command sets these two on the Machines that it removes.
  bool mayDeleteVolumes = false;
  bool skipsDrain = false;
  MachineStatus status;
  Conditions conditions;
  StringMap annotations;

  [[nodiscard]] std::string nodeName() const { return std::string(splitName(meta.name).second); }
};

Machine decodeMachine(const Value& object);
/// A new object, with its finalizer.
Value encodeMachine(const Machine& machine);
/// Those that it has, and those that its flags stand for.
StringMap annotationsOf(const Machine& machine);
/// Without the conditions.
Json encodeMachineStatus(const Machine& machine);

}  // namespace nodefit::api
