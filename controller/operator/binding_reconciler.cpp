#include "operator/binding_reconciler.h"

#include <nlohmann/json.hpp>

#include <ranges>

#include "nodefit/runtime/originals_file.h"
#include "nodefit/telemetry/log.h"
#include "operator/node_memory.h"
#include "operator/node_sizer.h"
#include "operator/resources.h"

namespace nodefit::controller {

using api::blame;
using api::Judged;
using api::Reason;
using api::Verdict;

namespace {

/// How long a deletion waits for a cluster that does not answer, before it leaves the Node as it is.
constexpr auto kClusterGrace = std::chrono::seconds(30);
constexpr Duration kDriftPollPeriod = std::chrono::seconds(10);
constexpr Duration kFaultRecheckPeriod = std::chrono::seconds(30);
constexpr Duration kSlotPollPeriod{200};

bool isTransient(Reason reason) {
  return reason == Reason::Progressing || reason == Reason::RuntimeUnavailable || reason == Reason::ClusterUnreachable;
}

/// Whether the Node shows other figures than its own mark lists.
bool wasReset(const Subject& subject) {
  const std::string& mark = subject.node->state.mark;
  return !plan::NodeTarget{mark, api::figuresOfMark(mark)}.isShownBy(*subject.node);
}

/// kubeadm labels a control-plane Node only at the end of its join. Until then it would pass for a worker.
bool isStillJoining(const api::Node& node, const runtime::Container& container) {
  const auto age = std::chrono::system_clock::now() - parseTime(container.startedAt).value_or(WallTime());
  return container.labeledControlPlane && !node.isControlPlane() && age < std::chrono::minutes(3);
}

}  // namespace

/// One reconcile of one binding.
class BindingReconciler::Pass {
 public:
  Pass(BindingReconciler& reconciler, std::shared_ptr<const api::Binding> binding, NodeMemory& memory)
      : reconciler_(reconciler),
        world_(reconciler.world_),
        binding_(std::move(binding)),
        memory_(memory),
        standing_(binding_->standing) {}

  Result<kube::Requeue> run() {
    const bool deleting = binding_->meta.deletedAt.has_value();
    if (!deleting && !binding_->meta.hasFinalizer()) TRY(patch("", api::finalizerPatch(binding_->meta, true)));
    const Judged<> outcome = act(deleting);
    if (deleting && outcome) {
      TRY(patch("", api::finalizerPatch(binding_->meta, false)));
      memory_.released = true;
      return std::nullopt;
    }
    const Verdict verdict = outcome ? Verdict{Reason::Sized, binding_->assignment.size.text()} : outcome.error();
    if (verdict.reason != Reason::Progressing) TRY(report(verdict));
    if (waitsForSlot_) return kSlotPollPeriod;
    if (const Verdict& last = failedRollback_.value_or(verdict); isTransient(last.reason)) {
      return fail(last.reason == Reason::Progressing ? ErrorKind::Conflict : ErrorKind::Unavailable, "{}",
                  last.message);
    }
    if (verdict.reason == Reason::ShrinkBlocked) return memory_.setback.remaining(Clock::now());
    if (pollsForDrift_) return kDriftPollPeriod;
    return api::isFault(verdict.reason) ? kube::Requeue(kFaultRecheckPeriod) : std::nullopt;
  }

 private:
  Judged<> act(bool deleting) {
    if (!binding_->damage.empty()) {
      return api::refuse(Reason::InvalidSpec, "this binding cannot be read ({}); mend it with `kubectl edit nrb`",
                         binding_->damage);
    }
    if (deleting) return restore();
    if (binding_->assignment.suspend) return api::refuse(Reason::Suspended, "its profile is suspended");
    NodeSizer sizer = sizerFor(TRY(findSubject()));
    Judged<> outcome = size(sizer);
    memory_.metrics.setSizes(binding_->assignment.size, sizer.enforced(), *sizer.subject().node);
    return outcome;
  }

  Judged<Subject> findSubject() {
    Subject subject{.cluster = TRY(world_.clusters.resolve(binding_->assignment)), .owner = world_.owner};
    subject.node = subject.cluster->nodes.find(binding_->assignment.nodeName);
    if (!subject.node) return api::refuse(Reason::Progressing, "the Node has been deleted");
    TRY(plan::checkOwner(*subject.node, world_.owner));
    const runtime::NodeContainer container = TRY(world_.inventory.locate(*subject.node));
    if (isStillJoining(*subject.node, *container.container)) {
      return api::refuse(Reason::Progressing, "it is still joining");
    }
    subject.originals = TRY(recallOriginals(container, binding_.get()));
    subject.container = container;
    standing_.container = container.container->name;
    pollsForDrift_ = !container.engine->announcesUpdates();
    return subject;
  }

  /// A node that cannot have its new size keeps, or goes back to, the one that it had.
  Judged<> size(NodeSizer& sizer) {
    const api::Assignment assignment = binding_->assignment;
    if (wasReset(sizer.subject())) {
      memory_.resets.note(Clock::now(), sizer.subject().node->resourceVersion);
      memory_.kubelet.state.reset();
      sizer.subject().cluster->policy.distrust();
    }
    const Judged<NodeSizer::Outcome> outcome =
        assignment.refusal ? std::unexpected(*assignment.refusal)
                           : attempt(sizer, {assignment.size, assignment.shrinkPolicy, standing_.applied});
    if (outcome) return conclude(sizer, *outcome);

    if (standing_.applied != assignment.size || assignment.refusal) keepPreviousSize(sizer, outcome.error().reason);
    return std::unexpected(outcome.error());
  }

  void keepPreviousSize(NodeSizer& sizer, Reason refusal) {
    const bool untouched = !standing_.applied && sizer.subject().originals.empty();
    if (isTransient(refusal) || refusal == Reason::ContainerNotRunning || untouched) return;
    const api::Size previous = standing_.applied.value_or(api::Size{});
    const auto kept = sizer.converge({.size = previous, .applied = previous});
    if (!kept && isTransient(kept.error().reason)) failedRollback_ = kept.error();
  }

  Judged<NodeSizer::Outcome> attempt(NodeSizer& sizer, const plan::Goal& goal) {
    TRY(memory_.setback.check(Clock::now(), goal));
    Judged<NodeSizer::Outcome> outcome = sizer.converge(goal);
    const Reason reason = outcome ? Reason::Sized : outcome.error().reason;
    if (reason == Reason::ShrinkBlocked) memory_.metrics.countBlockedShrink();
    if (reason == Reason::ShrinkBlocked || reason == Reason::KubeletSyncFailed || reason == Reason::CapacityNotHeld ||
        reason == Reason::Unsupported || reason == Reason::RuntimeUnavailable) {
      memory_.setback.note(Clock::now(), goal, outcome.error());
    }
    return outcome;
  }

  Judged<> conclude(NodeSizer& sizer, const NodeSizer::Outcome& outcome) {
    const api::Size size = binding_->assignment.size;
    const bool wasRepair = standing_.applied == size && (!outcome.plan.resize.empty() || outcome.plan.kubelet);
    if (standing_.applied != size || standing_.heldBy != outcome.plan.hold.text()) memory_.resets = {};
    standing_.applied = size;
    standing_.heldBy = outcome.plan.hold.text();
    if (outcome.plan.kubelet) announce(false, "KubeletRestarted", "restarted the kubelet to show it the node's size");
    if (wasRepair) TRY(afterRepair(sizer.subject(), outcome));
    if (!outcome.plan.hold.holds()) return std::unexpected(notHeld(size, outcome.seen));
    if (memory_.resets.persists(Clock::now())) {
      return api::refuse(
          Reason::CapacityNotHeld,
          "something keeps resetting the Node's figures; look for a device plugin with the same resource, or "
          "a kubelet setting such as reservedSystemCPUs");
    }
    return sizer.removeStartupTaint();
  }

  Judged<> afterRepair(const Subject& subject, const NodeSizer::Outcome& outcome) {
    if (!outcome.plan.resize.empty()) {
      memory_.metrics.countRepair();
      announce(false, "DriftRepaired", "put back " + outcome.plan.resize.text());
    }
    const bool lookedRestored =
        outcome.seen.container && api::unmetLimits(subject.originals.limits, outcome.seen.container->limits).empty();
    if (!(lookedRestored || outcome.plan.kubelet) || !subject.container) return {};
    // `nodefit restore` also takes our files away.
    memory_.kubelet.state.reset();
    world_.bindingQueue.add(binding_->meta.name);
    return blame(Reason::RuntimeUnavailable, runtime::storeOriginals(*subject.container, subject.originals));
  }

  /// Containers are restored whether or not their cluster answers.
  Judged<> restore() {
    const api::Assignment& assignment = binding_->assignment;
    const auto cluster = world_.clusters.resolve(assignment);
    if (!cluster && cluster.error().reason == Reason::Progressing) return std::unexpected(cluster.error());
    Subject subject{.cluster = cluster.value_or(nullptr), .owner = world_.owner};
    if (cluster) subject.node = subject.cluster->nodes.find(assignment.nodeName);
    if (subject.node && !plan::checkOwner(*subject.node, world_.owner)) return {};

    const std::vector<api::Originals> recorded = TRY(originalsToRestore(subject));
    for (const api::Originals& originals : std::views::reverse(recorded)) {
      subject.originals = originals;
      subject.container = TRY(world_.inventory.find(originals));
      if (!subject.container && subject.node && !world_.inventory.hasEngine(originals.engineId)) {
        return api::refuse(
            Reason::RuntimeUnavailable,
            "its container is on the engine {}, which is none of ours; pass that engine's --runtime-endpoint, "
            "or delete the Node if the container is gone",
            originals.engineId);
      }
      NodeSizer sizer = sizerFor(subject);
      const auto restored = attempt(sizer, {.shrinkPolicy = assignment.shrinkPolicy, .applied = standing_.applied});
      if (!restored) {
        if (standing_.applied) keepPreviousSize(sizer, restored.error().reason);
        return api::refuse(restored.error().reason, "it cannot be restored yet: {}", restored.error().message);
      }
      subject.node = nullptr;  // It goes with the newest container.
    }
    if (cluster) {
      announce(false, "Restored", "the node is as it was found");
      return {};
    }
    const auto waited = std::chrono::system_clock::now() - binding_->meta.deletedAt.value_or(WallTime());
    if (waited < kClusterGrace && !world_.clusters.isGone(assignment)) return std::unexpected(cluster.error());
    announce(true, "NodeLeftMarked",
             fmt::format("its cluster is out of reach; if it returns, run `kubectl annotate node {} {}-` there",
                         assignment.nodeName, api::kMarkAnnotation));
    return {};
  }

  /// A binding with no originals may have been cut short just after it wrote the container's copy.
  Judged<std::vector<api::Originals>> originalsToRestore(const Subject& subject) {
    if (!binding_->originals.empty() || !subject.node) return binding_->originals;
    const auto container = world_.inventory.locate(*subject.node);
    if (!container) return {};
    return std::vector{TRY(recallOriginals(*container, nullptr))};
  }

  NodeSizer sizerFor(Subject subject) {
    const std::string controlPlaneOf = subject.node && subject.node->isControlPlane() ? subject.cluster->id : "";
    const auto takeSlot = [this, controlPlaneOf] {
      auto slot = reconciler_.restartSlots_.tryTake(controlPlaneOf);
      waitsForSlot_ = !slot;
      return slot;
    };
    return {std::move(subject),
            memory_.kubelet,
            {[this](const api::Originals& originals) { return record(originals); }, reconciler_.mayWrite_, takeSlot}};
  }

  Judged<> record(const api::Originals& current) {
    if (binding_->meta.deletedAt) return {};  // They stay until the binding goes, so a restore can always be repeated.
    std::vector<api::Originals> kept;
    for (api::Originals other : binding_->originals) {
      other.figures.clear();
      const auto container = world_.inventory.find(other.containerId);
      if (other.containerId != current.containerId && (!container || *container)) kept.push_back(std::move(other));
    }
    if (!current.empty()) kept.push_back(current);
    if (kept == binding_->originals) return {};
    Json list = Json::array();
    for (const api::Originals& originals : kept) list.push_back(api::encodeOriginals(originals));
    // Nobody else writes a binding, and tracking who owns its fields is much of what each write costs the API server.
    const Json untracked = Json::array({Json::object()});
    return blame(
        Reason::ClusterUnreachable,
        patch("", {{"metadata", {{"resourceVersion", binding_->meta.resourceVersion}, {"managedFields", untracked}}},
                   {"spec", {{"originals", list}}}}));
  }

  Result<> report(const Verdict& verdict) {
    const auto before = binding_;
    memory_.metrics.setReason(verdict.reason);
    if (before->conditions.say(before->meta.generation, verdict) && standing_ == before->standing) return {};
    Json status = mergePatchBetween(api::encodeStanding(before->standing), api::encodeStanding(standing_));
    status.update(
        api::encodeConditions(before->conditions, before->meta.generation, verdict, std::chrono::system_clock::now()));
    TRY(patch("status", {{"metadata", {{"uid", before->meta.uid}}}, {"status", status}}));
    if (api::isFault(verdict.reason) && verdict != before->conditions.verdict) {
      announce(true, std::string(api::nameOf(verdict.reason)), verdict.message);
    }
    return {};
  }

  Result<> patch(std::string_view subresource, const Json& body) {
    const Result<Value> reply = world_.client.patch(kBindings.item(binding_->meta.name, subresource), body);
    if (failedWith(reply, ErrorKind::NotFound)) return fail(ErrorKind::Conflict, "the binding has been deleted");
    binding_ = TRY(world_.bindings.remember(reply));
    return {};
  }

  void announce(bool warning, std::string reason, const std::string& note) {
    log::write(warning ? log::Level::Warn : log::Level::Info, note,
               {{"node", binding_->assignment.nodeName}, {"reason", reason}});
    reconciler_.events_.record({std::string(api::kApiVersion), std::string(kBindingKind), binding_->meta.name,
                                binding_->meta.uid, warning, std::move(reason), note});
  }

  BindingReconciler& reconciler_;
  World& world_;
  std::shared_ptr<const api::Binding> binding_;
  NodeMemory& memory_;
  api::Standing standing_;
  std::optional<Verdict> failedRollback_;
  bool waitsForSlot_ = false;
  bool pollsForDrift_ = false;
};

Result<kube::Requeue> BindingReconciler::reconcile(const std::string& name) {
  auto binding = world_.bindings.find(name);
  if (binding && binding->meta.deletedAt && !binding->meta.hasFinalizer()) binding = nullptr;
  const std::shared_ptr<NodeMemory> memory = memoryOf(name, binding.get());
  if (!binding || memory->released) return std::nullopt;
  if (!mayWrite_()) return fail(ErrorKind::Cancelled, "the Lease is no longer ours");
  return Pass(*this, std::move(binding), *memory).run();
}

std::shared_ptr<NodeMemory> BindingReconciler::memoryOf(const std::string& name, const api::Binding* binding) {
  const std::scoped_lock lock(mutex_);
  const auto known = memories_.find(name);
  if (known != memories_.end() && binding != nullptr && known->second->bindingUid == binding->meta.uid) {
    return known->second;
  }
  memories_.erase(name);
  return binding == nullptr ? nullptr : memories_[name] = std::make_shared<NodeMemory>(*binding);
}

}  // namespace nodefit::controller
