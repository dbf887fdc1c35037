#include "nodefit/plan/node/machine_step.h"

#include <algorithm>
#include <array>

#include "nodefit/plan/node/health.h"

namespace nodefit::plan {
namespace {

class MachineStepper {
 public:
  MachineStepper(const MachineObservation& seen, WallTime now)
      : seen_(seen), machine_(seen.machine), now_(now), status_(machine_.status), condition_(conditionOf(machine_)) {
    if (!hasContainer()) return;
    status_.containerId = container_.id;
    status_.volume = container_.volume;
    if (!status_.hasNode) status_.sizeDigest = container_.sizeDigest;
  }

  MachineStep next() {
    if (machine_.meta.deletedAt) return remove();
    if (status_.phase == api::MachinePhase::Failed) return recover();
    return status_.hasNode ? watch() : provision();
  }

 private:
  using enum MachineAction;
  using Reason = api::Reason;

  static constexpr Duration kBootPoll{100};
  static constexpr Duration kPoll{500};
  static constexpr Duration kSlowPoll = std::chrono::seconds(5);
  /// A token lasts five minutes, and a join may take half of that.
  static constexpr Duration kOldestUsableToken = std::chrono::minutes(2);

  [[nodiscard]] bool hasContainer() const { return seen_.container && container_.isOwn; }
  [[nodiscard]] bool isNameTaken() const { return seen_.container && !container_.isOwn; }
  /// A Machine that somebody wrote by hand may be named like any Node.
  [[nodiscard]] bool hasOwnNode() const { return seen_.node && !status_.containerId.empty() && !isNameTaken(); }
  [[nodiscard]] bool tried(MachineAction action) const { return seen_.done.contains(action); }

  MachineStep take(MachineAction action) { return {action, status_, condition_}; }
  MachineStep take(MachineAction action, std::string_view doing) {
    return {action, status_, {Reason::Progressing, std::string(doing)}};
  }
  MachineStep rest(api::Condition condition, Requeue again) { return {Rest, status_, std::move(condition), again}; }

  /// The step for an action that has not succeeded in this reconcile. One that has failed is tried again in a while.
  std::optional<MachineStep> require(MachineAction action, std::string_view doing = "") {
    if (!tried(action)) return doing.empty() ? take(action) : take(action, doing);
    const Result<>& answer = seen_.done.at(action);
    if (answer) return std::nullopt;
    if (failedWith(answer, ErrorKind::Conflict) || failedWith(answer, ErrorKind::Cancelled)) {
      return rest(api::isReady(condition_.reason) ? api::Condition{} : condition_, kPoll);
    }
    const bool isOfCluster = action == ReadOccupancy || action == Cordon || action == DeleteNode ||
                             action == DeleteBinding || action == DeleteMachine || action == RemoveFinalizer;
    return rest({isOfCluster ? Reason::ClusterUnreachable : Reason::RuntimeUnavailable, answer.error().message},
                std::chrono::seconds(2));
  }

  /// The same for a step of provisioning, whose refusal ends the attempt.
  std::optional<MachineStep> attempt(MachineAction action, std::string_view doing) {
    const Result<> answer = tried(action) ? seen_.done.at(action) : Result<>();
    const bool mayPass = failedWith(answer, ErrorKind::Unavailable) || failedWith(answer, ErrorKind::Conflict) ||
                         failedWith(answer, ErrorKind::Cancelled);
    return answer || mayPass ? require(action, doing) : giveUp(answer.error().message);
  }

  MachineStep giveUp(std::string cause) {
    status_.phase = api::MachinePhase::Failed;
    status_.since = std::chrono::floor<std::chrono::seconds>(now_);
    status_.failureMessage = std::move(cause);
    ++status_.failures;
    return take(WriteStatus, "removing its container, since it could not join");
  }

  void forgetContainer() {
    status_.containerId.clear();
    status_.volume.clear();
    status_.sizeDigest.clear();
    status_.preparedAt.reset();
    status_.mayBeJoining = false;
    status_.hasJoined = false;
  }

  std::optional<MachineStep> requireBirth(MachineAction check) {
    if (auto step = require(check)) return step;
    if (!seen_.refusal) return std::nullopt;
    return rest(*seen_.refusal, api::isInProgress(seen_.refusal->reason) ? kPoll : kSlowPoll);
  }

  MachineStep provision() {
    if (!seen_.pool) return rest({Reason::InvalidSpec, "no pool owns it; delete it, and scale a pool"}, std::nullopt);
    if (isNameTaken() || (seen_.node && status_.containerId.empty())) {
      return rest({Reason::InvalidSpec,
                   "a container or a Node that nodefit did not make has this name; remove that, "
                   "or give the pool another name"},
                  kSlowPoll);
    }
    if (!hasContainer() && tried(RemoveContainer) && !require(RemoveContainer)) {
      // A new reconcile makes the next container, since what this one has done was done to the last.
      forgetContainer();
      return rest(condition_, Duration(1));
    }
    if (!hasContainer()) return status_.containerId.empty() ? create() : giveUp("its container was removed");
    if (seen_.node) return finishJoining();
    if (!container_.startedAt) return attempt(StartContainer, "booting").value_or(rest(condition_, kBootPoll));
    if (!container_.running) return giveUp("its container stopped before it had joined");
    if (status_.hasJoined || tried(Join)) return awaitNode();
    if (auto step = prepare()) return *step;
    if (container_.hasBooted) return sizeAndJoin();
    if (now_ - *container_.startedAt < std::chrono::minutes(3)) {
      return rest({Reason::Progressing, "booting"}, kBootPoll);
    }
    return giveUp("its container did not boot in 3 minutes");
  }

  MachineStep create() {
    if (!tried(CreateContainer)) status_.sizeDigest.clear();
    if (auto step = requireBirth(PlanBirth)) return *step;
    if (!seen_.birth.awaitedNode.empty()) {
      return rest({Reason::Waiting, fmt::format("waiting for {} to shrink first", seen_.birth.awaitedNode)}, kBootPoll);
    }
    if (auto step = requireBirth(CheckHost)) return *step;
    status_.sizeDigest = seen_.birth.digest();
    return attempt(CreateContainer, "creating its container").value_or(rest(condition_, kPoll));
  }

  std::optional<MachineStep> requireSameSize() {
    const bool isRefused = seen_.refusal && api::isStalled(seen_.refusal->reason);
    if (auto step = isRefused ? std::nullopt : requireBirth(PlanBirth)) return step;
    if (!isRefused && container_.sizeDigest == seen_.birth.digest()) return std::nullopt;
    // Its size has changed since its container was made, and nothing runs there yet.
    status_.preparedAt.reset();
    if (auto step = revokeToken()) return step;
    return require(RemoveContainer).value_or(rest(condition_, kPoll));
  }

  /// All that needs no command in the worker is done while it boots.
  std::optional<MachineStep> prepare() {
    if (status_.mayBeJoining) return std::nullopt;
    if (status_.preparedAt) {
      if (now_ - *status_.preparedAt < kOldestUsableToken) return std::nullopt;
      status_.preparedAt.reset();
      return rest(condition_, Duration(1));
    }
    if (auto step = requireSameSize()) return step;
    if (auto step = attempt(StoreRecord, "booting")) return step;
    status_.mayHaveToken = true;
    if (auto step = attempt(PrepareJoin, "booting")) return step;
    status_.preparedAt = std::chrono::floor<std::chrono::seconds>(now_);
    return std::nullopt;
  }

  MachineStep sizeAndJoin() {
    // An earlier join may still be running, so the worker keeps its size. If that join has ended, its token has gone.
    if (status_.mayBeJoining) return attempt(PrepareJoin, "joining").value_or(take(Join, "joining"));
    if (auto step = requireSameSize()) return *step;
    if (auto step = attempt(SizeKubelet, "booting")) return *step;
    if (seen_.awaitsDisk) {
      status_.preparedAt.reset();  // It may come back with another address.
      return attempt(RestartForDisk, "making its disk").value_or(rest(condition_, kBootPoll));
    }
    if (auto step = attempt(CopyImages, "booting")) return *step;
    status_.mayBeJoining = true;
    return take(Join, "joining");
  }

  MachineStep awaitNode() {
    if (!status_.hasJoined) {
      if (auto step = attempt(Join, "joining")) return *step;
      status_.hasJoined = true;
      status_.since = std::chrono::floor<std::chrono::seconds>(now_);
    }
    if (now_ - status_.since < kGraceOfANewNode) return rest(condition_, kPoll);
    return giveUp("kubeadm finished, but its kubelet registered no Node");
  }

  std::optional<MachineStep> revokeToken() {
    if (auto step = status_.mayHaveToken ? require(RevokeToken) : std::nullopt) return step;
    status_.mayHaveToken = false;
    return std::nullopt;
  }

  MachineStep finishJoining() {
    if (auto step = revokeToken()) return *step;
    status_ = {.phase = api::MachinePhase::Running,
               .since = std::chrono::floor<std::chrono::seconds>(now_),
               .containerId = status_.containerId,
               .volume = status_.volume,
               .hasJoined = true,
               .hasNode = true};
    return rest({Reason::Progressing, "joining"}, Duration(1));
  }

  /// Its pool makes another.
  MachineStep replace() {
    if (auto step = hasContainer() ? requireNoData() : std::nullopt) return *step;
    return require(DeleteMachine).value_or(rest({}, kPoll));
  }

  std::optional<MachineStep> requireNoData() {
    if (auto step = require(ReadOccupancy)) return step;
    const api::Checked<> mayGo = checkHoldsNoData(machine_, seen_.pool.get(), seen_.occupancy);
    return mayGo ? std::nullopt : std::optional(rest(mayGo.error(), kSlowPoll));
  }

  /// A pod may have run as soon as kubeadm was started, though nobody has seen the Node.
  std::optional<MachineStep> protectData() {
    const bool mayHaveRunPods = status_.hasNode || status_.mayBeJoining;
    if (!mayHaveRunPods || status_.containerId.empty()) return std::nullopt;
    if (hasContainer()) return requireNoData();
    // A volume that `docker rm` has left behind stays if it has a claim's data.
    if (auto step = require(ReadOccupancy)) return step;
    if (!checkHoldsNoData(machine_, seen_.pool.get(), seen_.occupancy)) status_.volume.clear();
    return std::nullopt;
  }

  MachineStep watch() {
    if (!hasContainer() || !seen_.node) return replace();
    const api::Node::State& node = seen_.node->state;
    if (!container_.running) return rest(notRunning(seen_.node.get(), machine_.nodeName()), std::nullopt);
    if (node.unsizedTaint && !seen_.binding) {
      if (auto step = require(PlanBirth)) return *step;
      // It was made for a size that no profile gives any more, and has run no pod.
      if (!seen_.isToBeSized) return replace();
    }
    const api::Condition sized = seen_.binding ? seen_.binding->currentCondition() : api::Condition{Reason::Sized};
    if (api::isFault(sized.reason)) return rest(sized, std::nullopt);
    const bool isNew = !api::isReady(condition_.reason) && now_ - status_.since < kGraceOfANewNode;
    const bool isBeingSized =
        node.unsizedTaint || (api::isInProgress(sized.reason) && !api::isReady(condition_.reason));
    if (isBeingSized) return rest({Reason::Progressing, "joining"}, kSlowPoll);
    if (!node.notReadySince) return rest({Reason::Running, "its Node is Ready"}, std::nullopt);
    const api::Node::State& first = seen_.controlPlane->state;
    if (node.lacksNetwork && first.lacksNetwork && first.notReadySince < now_ - kGraceOfANewNode) {
      return rest({Reason::Running, "it has joined; no Node is Ready yet, as before a network plugin"}, kSlowPoll);
    }
    if (isNew) return rest({Reason::Progressing, "joining"}, kSlowPoll);
    return rest({Reason::NodeNotReady, fmt::format("see `kubectl describe node {}`", machine_.nodeName())}, kSlowPoll);
  }

  /// The Node goes first, and again last, since a kubelet that is still starting may register it in between.
  std::optional<MachineStep> tearDown() {
    if (auto step = hasOwnNode() && hasContainer() ? require(DeleteNode) : std::nullopt) return step;
    if (auto step = isNameTaken() ? std::nullopt : require(RemoveContainer)) return step;
    if (hasContainer()) return rest(condition_, kPoll);
    if (hasOwnNode()) return require(DeleteNode).value_or(rest(condition_, kPoll));
    return std::nullopt;
  }

  MachineStep recover() {
    if (auto step = revokeToken()) return *step;
    if (auto step = protectData()) return *step;
    if (auto step = tearDown()) return *step;
    // The pause begins now, so that even after a slow removal the failure is reported before the next attempt.
    if (!status_.containerId.empty()) status_.since = std::chrono::floor<std::chrono::seconds>(now_);
    forgetContainer();
    const auto pause = std::chrono::seconds(15) * (1 << std::clamp<std::int64_t>(status_.failures - 1, 0, 6));
    if (const auto left = status_.since + pause - now_; left > Duration()) {
      return rest({Reason::JoinFailed, status_.failureMessage}, std::chrono::ceil<Duration>(left));
    }
    status_.phase = api::MachinePhase::Provisioning;
    status_.failureMessage.clear();
    return take(WriteStatus, "trying again");
  }

  std::optional<MachineStep> drain() {
    if (!seen_.node->state.isCordoned) {
      // A pod may land until then, so the pods are read again afterwards.
      return require(Cordon, "draining").value_or(rest(condition_, Duration(1)));
    }
    const api::Pods left = podsToEvict(seen_.occupancy);
    if (!left.empty() && !tried(Evict)) return take(Evict);
    if (const Result<> evicted = left.empty() ? Result<>() : seen_.done.at(Evict); !evicted) {
      return rest({Reason::DrainBlocked, evicted.error().message}, std::chrono::seconds(2));
    }
    // A kubelet that is down never says that a pod has ended.
    const bool kubeletAnswers = container_.running && seen_.node->hasLiveKubelet();
    const auto staying = std::ranges::find(seen_.occupancy.pods, api::Pod::Kind::Movable, &api::Pod::kind);
    if (staying == seen_.occupancy.pods.end() || (left.empty() && !kubeletAnswers)) return std::nullopt;
    return rest({Reason::Waiting, fmt::format("waiting for pod {} to end", staying->name)}, kPoll);
  }

  MachineStep remove() {
    status_.phase = api::MachinePhase::Deleting;
    if (auto step = revokeToken()) return *step;
    status_.hasNode |= hasContainer() && hasOwnNode();
    if (auto step = protectData()) return *step;
    const bool isDrained = machine_.skipsDrain || tried(DeleteNode) || !hasContainer() || !seen_.node;
    if (auto step = isDrained ? std::nullopt : drain()) return *step;
    condition_ = {Reason::Progressing, "removing its container"};
    if (auto step = tearDown()) return *step;
    if (seen_.binding && !status_.containerId.empty() && !isNameTaken()) {
      if (seen_.binding->meta.deletedAt) return rest(condition_, kPoll);
      return require(DeleteBinding).value_or(rest(condition_, kPoll));
    }
    return require(RemoveFinalizer).value_or(rest(condition_, std::nullopt));
  }

  const MachineObservation& seen_;
  const api::Machine& machine_;
  const WorkerContainer container_ = seen_.container.value_or(WorkerContainer{});
  const WallTime now_;
  api::MachineStatus status_;
  api::Condition condition_;
};

}  // namespace

MachineStep nextStep(const MachineObservation& seen, WallTime now) { return MachineStepper(seen, now).next(); }

JoinOptions joinOptionsFor(const MachineObservation& seen) {
  return {.isTainted = seen.container && seen.container->sizeDigest != Birth().digest(),
          .needsAgent = !seen.birth.settings.empty()};
}

bool isOnItsWayOut(const api::Machine& machine, const api::Pool* pool) {
  if (machine.status.containerId.empty() || api::isFault(conditionOf(machine).reason)) return false;
  if (machine.meta.deletedAt) return true;
  return pool != nullptr && pool->meta.deletedAt && !api::isFault(pool->conditions.ready.reason);
}

bool changesContainerOrNode(MachineAction action) {
  using enum MachineAction;
  const std::array actions{CreateContainer, StartContainer, RestartForDisk, Join, DeleteNode, RemoveContainer};
  return std::ranges::count(actions, action) > 0;
}

bool needsFreshNode(const MachineObservation& seen) {
  const api::MachineStatus& status = seen.machine.status;
  const bool isTornDown = seen.machine.meta.deletedAt || status.phase == api::MachinePhase::Failed;
  return isTornDown || (!seen.node && (status.mayBeJoining || status.hasNode));
}

api::Pods podsToEvict(const Occupancy& occupancy) {
  api::Pods pods = occupancy.pods;
  std::erase_if(pods, [](const api::Pod& pod) { return pod.kind != api::Pod::Kind::Movable || pod.isTerminating; });
  return pods;
}

}  // namespace nodefit::plan
