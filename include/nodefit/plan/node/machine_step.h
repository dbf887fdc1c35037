#pragma once

#include <map>

#include "nodefit/plan/fleet/pool_plan.h"
#include "nodefit/plan/node/birth.h"
#include "nodefit/time/backoff.h"

/// The life of one Machine, one step at a time. Every step can be taken twice.
namespace nodefit::plan {

/// The container that has a Machine's name.
struct WorkerContainer {
  std::string id;
  bool isOwn = false;  ///< It was made for this very Machine. Any other is never touched.
  std::string sizeDigest;
  std::string volume;
  bool running = false;
  std::optional<WallTime> startedAt;
  bool hasBooted = false;  ///< No command may run in it before that. Known only while its Machine is provisioning.
};

enum class MachineAction : std::uint8_t {
  PlanBirth,
  CheckHost,
  ReadOccupancy,
  CreateContainer,
  StartContainer,
  StoreRecord,
  PrepareJoin,
  SizeKubelet,
  RestartForDisk,
  CopyImages,
  Join,
  RevokeToken,
  Cordon,
  Evict,
  DeleteNode,
  RemoveContainer,
  DeleteBinding,
  DeleteMachine,
  RemoveFinalizer,
  WriteStatus,  ///< Nothing besides that.
  Rest,         ///< Likewise, and the reconcile ends.
};

/// What is known of a Machine in one reconcile.
struct MachineObservation {
  api::Machine machine;
  std::shared_ptr<const api::Pool> pool;
  std::shared_ptr<const api::Node> node;
  std::shared_ptr<const api::Node> controlPlane;
  std::shared_ptr<const api::Binding> binding;
  std::optional<WorkerContainer> container;
  // The actions that read fill these in.
  Birth birth;
  Occupancy occupancy;
  bool isToBeSized = false;
  bool awaitsDisk = false;
  std::map<MachineAction, Result<>> done;  ///< In this reconcile, and how each ended.
  std::optional<api::Condition> refusal;   ///< Of `PlanBirth` or `CheckHost`.
};

struct MachineStep {
  MachineAction action = MachineAction::Rest;
  /// These two are stored before the action is taken.
  api::MachineStatus status;
  api::Condition condition;
  Requeue again;
};

MachineStep nextStep(const MachineObservation& seen, WallTime now);

struct JoinOptions {
  bool isTainted = false;  ///< A worker that was made with a size takes no pod until its binding has read that back.
  bool needsAgent = false;
};
JoinOptions joinOptionsFor(const MachineObservation& seen);

/// Whether its container is about to go, with nothing in the way. A restore would then only lift the limits of a worker
/// that is draining, and run commands in a container that is being removed.
bool isOnItsWayOut(const api::Machine& machine, const api::Pool* pool);
/// Whether they must be observed again after this action.
bool changesContainerOrNode(MachineAction action);
/// Whether a step would rest on the cache's word that the Node is there, or is not.
bool needsFreshNode(const MachineObservation& seen);

/// The pods that a drain has yet to evict.
api::Pods podsToEvict(const Occupancy& occupancy);

}  // namespace nodefit::plan
