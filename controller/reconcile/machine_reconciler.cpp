#include "reconcile/machine_reconciler.h"

#include "reconcile/observer.h"

namespace nodefit::controller {

/// One reconcile of one Machine. It takes the steps of `plan::nextStep`, and decides nothing.
class MachineReconciler::Pass {
 public:
  Pass(MachineReconciler& reconciler, const api::Machine& machine, std::shared_ptr<Cluster> cluster)
      : reconciler_(reconciler),
        environment_(reconciler.environment_),
        cluster_(std::move(cluster)),
        seen_{.machine = machine} {}

  Result<Requeue> run() {
    const api::Checked<plan::KindCluster> kind = plan::kindClusterOf(cluster_->nodes(), environment_.machines.all());
    if (!kind) return giveWay(kind.error());
    kind_ = *kind;
    for (bool hasChanged = true;;) {
      const api::Checked<> observed = hasChanged ? observeMachine(environment_, kind_, seen_) : api::Checked<>();
      if (!observed) return giveWay(observed.error());
      const plan::MachineStep step = plan::nextStep(seen_, reconciler_.process_.wallTime());
      TRY(writeStatus(step.status, step.condition));
      if (step.action == Action::Rest) return step.again;
      TRY(reconciler_.process_.checkLease());
      const Result<>& answer = seen_.done[step.action] = perform(step.action);
      if (answer && step.action == Action::RemoveFinalizer) return std::nullopt;
      hasChanged = plan::changesContainerOrNode(step.action);
    }
  }

 private:
  using Action = plan::MachineAction;

  Result<Requeue> giveWay(const api::Condition& obstacle) {
    if (api::isFault(obstacle.reason)) TRY(writeStatus(machine_.status, obstacle));
    return fail(ErrorKind::Unavailable, "{}", obstacle.message);
  }

  Result<> writeStatus(const api::MachineStatus& status, const api::Condition& condition) {
    if (status == machine_.status && condition == plan::conditionOf(machine_)) return {};
    TRY(reconciler_.process_.checkLease());
    api::Machine next = machine_;
    next.status = status;
    next.conditions.set(next.meta.generation, condition);
    machine_ = *TRY(environment_.machines.update(next, Part::Progress));
    reconciler_.recorder_.progressed(machine_);
    return {};
  }

  Result<> perform(Action action) {
    Provisioner& provisioner = environment_.provisioner;
    switch (action) {
      case Action::PlanBirth: return noteRefusal(planBirth());
      case Action::CheckHost: return noteRefusal(observeHostRoom(environment_, kind_, 1));
      case Action::ReadOccupancy: return readOccupancy();
      case Action::CreateContainer: return provisioner.create(kind_, machine_, seen_.birth);
      case Action::StartContainer: return provisioner.start(kind_, machine_);
      case Action::StoreRecord: return storeRecord();
      case Action::PrepareJoin: return provisioner.prepareJoin(kind_, machine_, plan::joinOptionsFor(seen_));
      case Action::SizeKubelet: return sizeKubelet();
      case Action::RestartForDisk: return TRY(ownContainer())->restart(std::nullopt);
      case Action::CopyImages: return provisioner.copyImages(kind_, machine_);
      case Action::Join: return provisioner.join(kind_, machine_);
      case Action::RevokeToken: return provisioner.revokeTokens(kind_, machine_);
      case Action::Cordon: return cluster_->cordon(*seen_.node);
      case Action::Evict: return evictAll();
      case Action::DeleteNode: return cluster_->remove(*seen_.node);
      case Action::RemoveContainer: return provisioner.remove(kind_, machine_);
      case Action::DeleteBinding: return environment_.bindings.remove(*seen_.binding);
      case Action::DeleteMachine: return environment_.machines.remove(machine_);
      case Action::RemoveFinalizer: TRY(environment_.machines.setFinalizer(machine_, false)); break;
      case Action::WriteStatus:
      case Action::Rest: break;
    }
    return {};
  }

  Result<> noteRefusal(const api::Checked<>& checked) {
    if (!checked) seen_.refusal = checked.error();
    return {};
  }

  api::Checked<> planBirth() {
    const std::string name = machine_.nodeName();
    const plan::Decision decision = plan::decide(observeFleet(environment_, environment_.profiles.all()));
    seen_.isToBeSized = decision.bindings.contains(api::bindingName(cluster_->id(), name));
    if (!decision.expected.contains(name)) return api::refuse(api::Reason::Progressing, "");
    seen_.birth = TRY(observeBirth(environment_, kind_, decision.expected.at(name), reconciler_.modelKubelet_));
    return {};
  }

  Result<> readOccupancy() {
    const auto occupancies = TRY(observeOccupancies(*cluster_, {std::make_shared<const api::Machine>(machine_)}));
    seen_.occupancy = occupancies.at(machine_.nodeName());
    return {};
  }

  Result<std::shared_ptr<NodeContainer>> ownContainer() {
    const auto container = environment_.engines.find({.containerId = machine_.status.containerId});
    if (container && *container) return *container;
    return fail(ErrorKind::Unavailable, "{}", container ? "its container has gone" : container.error().message);
  }

  /// The binding finds this record and the kubelet's settings, and takes them over.
  Result<> storeRecord() {
    const plan::Birth& birth = seen_.birth;
    if (birth.originals.empty()) return {};
    const std::shared_ptr<NodeContainer> container = TRY(ownContainer());
    api::Record record{.originals = birth.originals, .binding = api::bindingName(cluster_->id(), machine_.nodeName())};
    record.originals.containerId = container->id();
    if (TRY(container->storeRecord(record)) == record) return {};
    return fail(ErrorKind::Unavailable, "the engine accepted the record of its originals, but reads back another");
  }

  Result<> sizeKubelet() {
    const plan::Birth& birth = seen_.birth;
    if (birth.settings.empty()) return {};
    const std::shared_ptr<NodeContainer> container = TRY(ownContainer());
    TRY(container->inspect());
    const api::Checked<api::KubeletState> kubelet =
        container->changeKubelet({.settings = birth.settings, .restart = false});
    if (!kubelet) {
      return fail(api::isStalled(kubelet.error().reason) ? ErrorKind::Failed : ErrorKind::Unavailable, "{}",
                  kubelet.error().message);
    }
    seen_.awaitsDisk = TRY(plan::awaitsDisk(birth, *kubelet));
    return {};
  }

  /// One pod that a budget protects does not hold up the others.
  Result<> evictAll() {
    Result<> outcome;
    for (const api::Pod& pod : plan::podsToEvict(seen_.occupancy)) {
      const Result<> evicted = within("pod " + pod.name + " cannot be evicted", cluster_->evict(pod));
      if (outcome) outcome = evicted;
    }
    return outcome;
  }

  MachineReconciler& reconciler_;
  const Environment& environment_;
  const std::shared_ptr<Cluster> cluster_;
  plan::KindCluster kind_;
  plan::MachineObservation seen_;
  api::Machine& machine_ = seen_.machine;
};

Result<Requeue> MachineReconciler::reconcile(const std::string& name) {
  const std::shared_ptr<const api::Machine> machine = environment_.machines.find(name);
  if (!machine || (machine->meta.deletedAt && !machine->meta.hasFinalizer())) return std::nullopt;
  TRY(process_.checkLease());
  const auto guarded = machine->meta.hasFinalizer() ? machine : TRY(environment_.machines.setFinalizer(*machine, true));
  return Pass(*this, *guarded, TRY(environment_.ownCluster())).run();
}

}  // namespace nodefit::controller
