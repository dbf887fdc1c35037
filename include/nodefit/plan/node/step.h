#pragma once

#include <variant>

#include "nodefit/plan/node/conclusion.h"

/// The way of one node to one target, one step at a time. `next` decides each step, and whoever carries it out decides
/// nothing. Every step can be repeated, so after a failure, a wait or a crash the next reconcile simply begins again.
namespace nodefit::plan {

// These steps read. Each brings the observation, or the answer that it names, up to date.

/// What planning the target needs from inside the node.
struct ProbeNode {};
/// The container, and the kubelet if it answers: `startingKubelet`.
struct ProbeStartingNode {};
struct InspectContainer {};
/// `load`. A check that is going to be repeated can make do with the pods of a moment ago.
struct ReadLoad {
  ShrinkGuard guard;
  bool isFinal = true;
};
struct ListPods {};       ///< `pods`.
struct PingKubelet {};    ///< `kubelet`.
struct PingApiServer {};  ///< `apiServer`.
struct ReadUsage {};      ///< `usage`.
/// `hasRestartLock`.
struct LockRestart {
  std::set<std::string> disturbed;
};

// These steps write, and read back what they wrote.

struct EnsurePolicy {};
struct SetLimits {
  api::Limits changes;
};
struct PatchNode {
  NodeUpdate update;
};
struct LabelNode {
  api::Node::Labelling labelling;
};
struct RemoveStartupTaint {};
struct WriteRecord {
  api::Record record;
};
/// In the binding.
struct ListOriginals {
  api::Originals originals;
};
struct SyncAgent {
  api::KubeletChange change;
};
struct RestartNode {
  /// For a node that has not come up. It can run no command, so these go in through the engine first.
  std::optional<api::KubeletSettings> previousSettings;
};
/// Gives a node on trial the limits that it had, and records the failure.
struct TakeBackTrial {
  api::Failure failure;
};

/// The last alternative ends the reconcile: the node has arrived, must wait, or is refused.
using Step =
    std::variant<ProbeNode, ProbeStartingNode, InspectContainer, ReadLoad, ListPods, PingKubelet, PingApiServer,
                 ReadUsage, LockRestart, EnsurePolicy, SetLimits, PatchNode, LabelNode, RemoveStartupTaint, WriteRecord,
                 ListOriginals, SyncAgent, RestartNode, TakeBackTrial, Ending>;

/// A way out must work when the API server, and the Lease with it, has gone down with the node.
bool needsLease(const Step& step);

/// In the order in which a node passes them. The last two come only after a failure.
enum class Phase : std::uint8_t {
  AwaitNodeStart,
  CheckTarget,
  RaiseLimits,
  Plan,
  CheckEarlierRestart,
  LockAfterWaiting,
  ProbeAgain,
  CheckFit,
  Lock,
  RecordIntent,
  LowerNode,
  Resize,
  CheckHealthBeforeSync,
  SyncKubelet,
  FinishNode,
  CheckFitOfTaints,
  Label,
  CheckHealth,
  EndTrial,
  RecordArrival,
  CheckRecovery,
  Arrive,
  Diagnose,
  JudgeSilence,
};

/// What the steps so far have been told.
struct Answers {
  api::Checked<> lastStep;
  std::shared_ptr<const api::Node> cachedNode;  ///< As of this moment.
  Result<api::KubeletState> startingKubelet;
  api::Checked<Load> load;
  api::Checked<api::Pods> pods;
  Result<api::KubeletHealth> kubelet;
  Result<> apiServer;
  api::Limits usage;  ///< Empty if it cannot be read.
  bool hasRestartLock = false;
};

/// One reconcile's progress toward a target.
struct NodeChange {
  Target target;
  api::Meta binding;
  bool isReady = false;  ///< Whether the binding says so already.
  Answers answers;

  Phase phase = Phase::AwaitNodeStart;
  std::size_t stepsInPhase = 0;
  std::optional<NodePlan> plan;
  Outcome outcome{.target = target, .failedGoal = target.goal()};  ///< Without its ending.

  // What one phase leaves for a later one.
  bool hadCachedKubelet = false;
  bool hasProbedAgain = false;
  bool wasRecovering = false;
  std::optional<api::Condition> unrecovered;
  api::Pods podsBeforeRestart;
  api::KubeletState plannedKubelet;
  WallTime runBeforeInspection;
  std::optional<Time> startedAt;
  Time pingedAt;
  std::optional<api::Condition> failure;
};

/// Gives the next step, and moves `change` past it. It does no I/O: the same arguments give the same result.
Step next(NodeChange& change, Observation& seen, ReconcileState& state, Now now);

/// What the API server's answer to a write means.
api::Checked<> checkPatched(const PatchNode& step, const api::Node& written);
api::Checked<> checkLabelled(const api::Size& size, const api::Node& written);

}  // namespace nodefit::plan
