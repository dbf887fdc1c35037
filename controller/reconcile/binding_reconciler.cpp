#include "reconcile/binding_reconciler.h"

#include <algorithm>
#include <ranges>

#include "nodefit/plan/node/machine_step.h"
#include "nodefit/plan/node/previous_size.h"
#include "nodefit/plan/node/support.h"

namespace nodefit::controller {

using api::Checked;
using api::Reason;
using api::withReason;

/// One reconcile of one binding: observe, choose a target, plan it and carry it out, conclude.
class BindingReconciler::Pass {
 public:
  /// A pass that is not admitted only watches a trial, or a node that is starting.
  Pass(BindingReconciler& reconciler, BindingPointer binding, plan::ReconcileState& state, bool isAdmitted)
      : reconciler_(reconciler),
        environment_(reconciler.environment_),
        process_(reconciler.process_),
        binding_(std::move(binding)),
        state_(state),
        isAdmitted_(isAdmitted) {}

  Result<plan::Conclusion> run() {
    if (const Checked<> acted = act(); !acted) report_.obstacle = acted.error();
    plan::Conclusion conclusion = plan::conclude(*binding_, report_, state_, process_.now());
    const Result<> written = write(conclusion);
    reconciler_.recorder_.concluded(*binding_, report_, conclusion);
    TRY(written);
    return conclusion;
  }

 private:
  Checked<> act() {
    if (state_.change.nodeStart) return awaitNodeStart(state_.change.nodeStart->container);
    TRY(plan::checkActionable(*binding_));
    if (binding_->meta.deletedAt) return restore();
    ObservedNode node = TRY(findNode(environment_, *binding_, state_, process_.now()));
    TRY(plan::checkJoined(node.seen, process_.wallTime()));
    if (node.seen.node && plan::wasReset(*node.seen.node)) {
      state_.resets.note(node.seen.node->resourceVersion, process_.now());
      if (state_.probe) state_.probe->kubelet.reset();
      node.cluster->distrustPolicy();
    }
    return steer(node);
  }

  /// It needs no cluster, whose API server may be in this very node.
  Checked<> awaitNodeStart(const api::Originals& originals) {
    ObservedNode node{.container = TRY(environment_.engines.find(originals)), .unread = api::Condition{}};
    if (!node.container) {
      state_.change = {};
      return api::refuse(Reason::Progressing, "the container has been removed");
    }
    TRY(observeFromOutside(node, *binding_, state_, process_.now()));
    return steer(node);
  }

  Checked<> steer(ObservedNode& node) {
    if (!node.unread) TRY(storePreviousSize(node.seen));
    plan::NodeChange change{.target = plan::chooseTarget(*binding_, node.seen, state_, process_.now()),
                            .binding = binding_->meta,
                            .isReady = api::isReady(binding_->currentCondition().reason)};
    report_.outcome = StepExecutor(node, std::move(change), state_, executorContext()).run();
    report_.container = node.seen.wholeContainer();
    report_.node = node.seen.node;
    return {};
  }

  /// What tells the previous size will be gone after our first change, so a correction is stored before that.
  Checked<> storePreviousSize(const plan::Observation& seen) {
    api::BindingStatus status = binding_->status;
    status.applied = plan::previousSize(*binding_, seen);
    if (status == binding_->status) return {};
    if (!mayWrite()) return api::refuse(Reason::Progressing, "the Lease is no longer ours");
    const api::Condition found{Reason::Progressing, "the node is not at the size that was recorded"};
    const BindingPointer stored = TRY(withReason(Reason::ClusterUnreachable, writeStatus(status, found)));
    // That write has no precondition, and this pass was admitted only for the spec that it began with.
    if (stored->meta.generation != binding_->meta.generation) return std::unexpected(found);
    binding_ = stored;
    return {};
  }

  /// Containers are restored whether or not their cluster answers, the newest first.
  Checked<> restore() {
    const auto cluster = environment_.clusters.resolve(binding_->assignment);
    if (api::refusedAs(cluster, Reason::Progressing)) return std::unexpected(cluster.error());
    state_.outageSince = cluster ? std::nullopt : std::optional(state_.outageSince.value_or(process_.now()));
    report_.leftMarked =
        !cluster && (environment_.clusters.isGone(binding_->assignment) || plan::outlastsGrace(state_, process_.now()));
    const Checked<> reached = cluster || report_.leftMarked ? Checked<>() : std::unexpected(cluster.error());

    ObservedNode node{.cluster = cluster.value_or(nullptr),
                      .seen = {.owner = environment_.owner, .clusterId = binding_->assignment.clusterId}};
    if (cluster) node.seen.node = TRY(nodeToRestore(**cluster, binding_->assignment.nodeName, node));
    if (node.seen.node && !plan::checkOwner(*node.seen.node, environment_.owner)) return {};
    node.seen.nodeIsDeleted = cluster && !node.seen.node;
    for (ObservedNode& one : TRY(containersToRestore(node))) {
      if (one.container) TRY(observeFromOutside(one, *binding_, state_, process_.now()));
      const api::Limits present = one.seen.container ? one.seen.container->limits : api::Limits{};
      if (plan::restoreIsAShrink(*binding_, one.seen.originals, present)) TRY(reached);
      TRY(steer(one));
      if (!report_.outcome || report_.arrival() == nullptr || report_.outcome->target.failure) return {};
    }
    return node.seen.nodeIsDeleted ? checkStillDeleted(*node.cluster) : reached;
  }

  static Checked<std::optional<api::Node>> nodeToRestore(Cluster& cluster, const std::string& name,
                                                         ObservedNode& node) {
    Checked<std::optional<api::Node>> read = readNode(cluster, name);
    const NodePointer cached = cluster.node(name);
    if (read || !cached) return read;
    node.unread = read.error();
    return *cached;
  }

  /// A kubelet that registered meanwhile started with our files, and has yet to be restarted.
  Checked<> checkStillDeleted(Cluster& cluster) {
    const std::optional<api::Node> node = TRY(readNode(cluster, binding_->assignment.nodeName));
    if (!node) return {};
    return api::refuse(Reason::Progressing, "the Node has registered again");
  }

  /// With no Node to go by, or with two candidates, a container counts only if its record names this binding.
  Checked<std::shared_ptr<NodeContainer>> presentContainer(const plan::Observation& seen) {
    const api::Node node = seen.node.value_or(api::Node{binding_->assignment.nodeName});
    const auto located = environment_.engines.locate(node);
    if (!located && api::isTransient(located.error().reason)) return std::unexpected(located.error());
    if (located && seen.node) return *located;
    for (const std::shared_ptr<NodeContainer>& namesake : environment_.engines.namedLike(node)) {
      const api::Record record = TRY(withReason(Reason::RuntimeUnavailable, namesake->loadRecord()));
      if (record.binding == binding_->meta.name) return namesake;
    }
    return nullptr;
  }

  /// The Node goes with the first. That may be a container which the binding does not list yet.
  Checked<std::vector<ObservedNode>> containersToRestore(const ObservedNode& node) {
    std::vector<ObservedNode> targets;
    const auto add = [&](const std::shared_ptr<NodeContainer>& container) {
      targets.push_back(node);
      targets.back().container = container;
      if (targets.size() > 1) targets.back().seen.node.reset();
    };
    if (const std::shared_ptr<NodeContainer> present = TRY(presentContainer(node.seen))) add(present);
    for (const api::Originals& originals : std::views::reverse(binding_->originals)) {
      const std::shared_ptr<NodeContainer> container = TRY(environment_.engines.find(originals));
      if (!container && node.seen.node && !environment_.engines.hasEngine(originals.engineId)) {
        return api::refuse(Reason::RuntimeUnavailable,
                           "its container is on the engine {}, which is none of ours; pass that engine's "
                           "--runtime-endpoint, or delete the Node if the container is gone",
                           originals.engineId);
      }
      if (!container || (!targets.empty() && targets.front().container->id() == container->id())) continue;
      add(container);
    }
    if (!targets.empty()) return targets;
    targets.push_back(node);
    if (!binding_->originals.empty()) targets.front().seen.originals = binding_->originals.back();
    return targets;
  }

  StepExecutor::Context executorContext() {
    return {.process = process_,
            .locks = reconciler_.locks_,
            .mayWrite = [this] { return mayWrite(); },
            .sayWaiting = [this](auto what) { reconciler_.recorder_.waiting(binding_->assignment.nodeName, what); },
            .listOriginals = [this](const api::Originals& originals) { return listOriginals(originals); }};
  }

  Checked<> listOriginals(const api::Originals& current) {
    std::vector<api::Originals> kept;
    for (api::Originals other : binding_->originals) {
      if (other.containerId == current.containerId) continue;
      other.resources.clear();
      const auto container = environment_.engines.find(other);
      const bool isGone = container && !*container;
      if (!isGone) kept.push_back(std::move(other));
    }
    if (!current.empty()) kept.push_back(current);
    if (kept == binding_->originals) return {};
    api::Binding next = *binding_;
    next.originals = std::move(kept);
    binding_ = TRY(withReason(Reason::ClusterUnreachable, environment_.bindings.update(next, Part::Originals)));
    return {};
  }

  Result<> write(const plan::Conclusion& conclusion) {
    if (state_.change.nodeStart) return {};
    if (!mayWrite()) return fail(ErrorKind::Cancelled, "the Lease is no longer ours");
    if (conclusion.restored) {
      TRY(environment_.bindings.setFinalizer(*binding_, false));
      return {};
    }
    const bool isStored = binding_->conditions.say(binding_->meta.generation, conclusion.condition) &&
                          binding_->status == conclusion.status;
    if (isStored || conclusion.condition.reason == Reason::Progressing) return {};
    TRY(writeStatus(conclusion.status, conclusion.condition));
    return {};
  }

  Result<BindingPointer> writeStatus(const api::BindingStatus& status, const api::Condition& condition) {
    api::Binding next = *binding_;
    next.status = status;
    next.conditions.set(next.meta.generation, condition);
    return environment_.bindings.update(next, Part::Status);
  }

  [[nodiscard]] bool mayWrite() const { return isAdmitted_ && process_.holdsLease(); }

  BindingReconciler& reconciler_;
  const Environment& environment_;
  Process& process_;
  BindingPointer binding_;
  plan::ReconcileState& state_;
  bool isAdmitted_;
  plan::Report report_;
};

void BindingReconciler::adopt(ReconcileStates foreseen) {
  const std::scoped_lock lock(mutex_);
  foreseen_ = std::move(foreseen);
}

Result<Requeue> BindingReconciler::reconcile(const std::string& name) {
  BindingPointer binding = environment_.bindings.find(name);
  if (binding && binding->meta.deletedAt && !binding->meta.hasFinalizer()) binding = nullptr;
  const std::shared_ptr<Entry> entry = entryFor(name, binding.get());
  if (!binding) return std::nullopt;
  entry->reported = false;
  const bool clusterAnswers = environment_.clusters.resolve(binding->assignment).has_value();
  // An outage is over, whether or not this reconcile may act.
  if (clusterAnswers) entry->state.outageSince.reset();
  if (!process_.holdsLease() && !entry->onTrial) return fail(ErrorKind::Cancelled, "the Lease is no longer ours");
  if (!binding->meta.hasFinalizer()) binding = TRY(environment_.bindings.setFinalizer(*binding, true));
  const bool isAdmitted = decisions_.admits(*binding, environment_.profiles.all(), clusterAnswers);
  if (!isAdmitted && !entry->onTrial) return std::nullopt;
  if (!entry->onTrial && awaitsRemoval(*binding)) return std::chrono::milliseconds(250);

  plan::ReconcileState& state = entry->state;
  entry->onTrial = entry->onTrial || binding->status.applied != binding->assignment.size ||
                   binding->assignment.size.kubelet.mayRestartNode;
  const Result<plan::Conclusion> concluded = Pass(*this, std::move(binding), state, isAdmitted).run();
  entry->onTrial = state.change.onTrialSince || state.change.nodeStart;
  if (!state.change.recovery) locks_.with([&name](plan::RestartLocks& locks) { locks.release(name); });

  const plan::Conclusion conclusion = TRY(concluded);
  const api::Condition& condition = conclusion.condition;
  entry->reported = condition.reason != Reason::Progressing && !state.change.nodeStart;
  if (conclusion.restored) return std::nullopt;
  if (conclusion.requeueAfter) return conclusion.requeueAfter;
  return fail(api::isFault(condition.reason) ? ErrorKind::Unavailable : ErrorKind::Conflict, "{}", condition.message);
}

bool BindingReconciler::awaitsRemoval(const api::Binding& binding) const {
  if (!binding.meta.deletedAt || binding.assignment.clusterId != environment_.owner) return false;
  const plan::Snapshot<api::Machine> machines = environment_.machines.all();
  const auto found = std::ranges::find(machines, binding.assignment.nodeName, &api::Machine::nodeName);
  if (found == machines.end()) return false;
  const api::Machine& machine = **found;
  if (!plan::isOnItsWayOut(machine, environment_.pools.find(machine.pool).get())) return false;
  const auto container = environment_.engines.find({.containerId = machine.status.containerId});
  return container && *container;
}

bool BindingReconciler::hasReported(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return entries_.contains(name) && entries_.at(name)->reported;
}

bool BindingReconciler::hasNodeOnTrial() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(entries_, [](const auto& entry) { return entry.second->onTrial.load(); });
}

std::shared_ptr<BindingReconciler::Entry> BindingReconciler::entryFor(const std::string& name,
                                                                      const api::Binding* binding) {
  const std::scoped_lock lock(mutex_);
  const auto known = entries_.find(name);
  if (known != entries_.end()) {
    if (binding != nullptr && known->second->bindingUid == binding->meta.uid) return known->second;
    entries_.erase(known);
    recorder_.forget(name);
    locks_.with([&name](plan::RestartLocks& locks) { locks.release(name); });
  }
  if (binding == nullptr) return nullptr;
  const auto entry = std::make_shared<Entry>(binding->meta.uid);
  if (auto foreseen = foreseen_.extract(name)) entry->state = std::move(foreseen.mapped());
  return entries_[name] = entry;
}

}  // namespace nodefit::controller
