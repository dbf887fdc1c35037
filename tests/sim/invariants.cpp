#include "invariants.h"

#include <algorithm>

namespace nodefit::sim {
namespace {

bool isDisturbed(const Model& model, const Machine& machine) { return model.now < machine.excuses.disturbedUntil; }

/// Pools that are shared whole have three CPUs or more here.
bool isSlice(const std::optional<api::CpuSet>& cpus) { return cpus && !cpus->empty() && cpus->size() <= 2; }

api::KubeletSettings withoutLiveFields(api::KubeletSettings settings) {
  settings.allocatableCpu.reset();
  settings.memory.reset();
  settings.reservedMemory = {};
  return settings;
}

void checkHasSize(const Model& model, const Machine& machine, const api::Size& size, std::string_view because) {
  const controller::NodePointer node = model.nodes.find(machine.name);
  if (!node || !machine.running) return;
  const auto check = [&](bool holds, std::string_view what) {
    require(holds, "{} is {}, but {} not that of {}", machine.name, because, what, size.text());
  };
  check(api::unmetLimits(size.limits, machine.limits).empty(), "its limits are");
  const api::Limits others = machine.limits.notIn(size.limits);
  check(!others.cpu || others.cpu == machine.created.cpu || others.cpu == kOutsideCpu, "its CPU limit is");
  check(!others.memory || others.memory == machine.created.memory || others.memory == kOutsideMemory, "its memory is");
  check(!others.pids || others.pids == machine.created.pids, "its pids are");
  check(!isSlice(others.cpus), "its CPUs are");

  const bool synced = size.kubelet.sync && machine.syncable;
  const bool nodeIsRestarted = size.kubelet.mayRestartNode && !machine.files.empty();
  const bool mayLag = machine.restart != api::Restart::Alone && !nodeIsRestarted;
  const auto fixedAtStart = model.servesPolicy ? withoutLiveFields : [](api::KubeletSettings all) { return all; };
  check(mayLag || machine.restart == api::Restart::Never ||
            fixedAtStart(machine.kubelet.forKubelet()) == fixedAtStart(machine.files.forKubelet()),
        "its kubelet has not restarted, and so is");
  check(machine.shown.memory == (synced ? size.limits.memory : std::nullopt), "its kubelet's memory is");
  check(machine.shown.allocatableCpu.has_value() == (synced && size.limits.usableCpu()), "its kubelet's CPU is");
  check(machine.shown.podView == size.podsSeeNode, "its pods' view is");
  check(machine.shown.podViewCpu == (size.podsSeeNode ? size.limits.cpu : std::nullopt), "its pods' CPUs are");
  for (const auto& [resource, capacity] : size.advertisedCapacity()) {
    api::Quantity allocatable = capacity - api::amountOf(size.reserved, resource);
    if (resource == api::kMemory) {
      allocatable = allocatable - size.kubelet.evictionMemory.value_or(api::Bytes{}).quantity();
    }
    check(node->shown(api::Figure::allocatable(resource)) == allocatable, "its allocatable " + resource + " is");
  }
  check(node->shown(api::Figure::capacity(kGpu)).has_value() == size.capacity.contains(kGpu), "its GPUs are");
}

void checkMachineAtRest(const Model& model, const Machine& machine, const api::Binding& binding) {
  const auto [reason, message] = binding.currentCondition();
  require(!api::isInProgress(reason), "{} never comes to rest: {}", machine.name, message);
  if (api::isPaused(reason) || !machine.running) return;
  const api::Size previous = binding.status.applied.value_or(api::Size{});
  const bool isUnwatched = !previous.kubelet.sync || !machine.syncable || !machine.files.text().contains('=');
  // A size that passed its trial by luck has no earlier one to go back to.
  const bool isTold = starves(previous.limits) && message.contains("nodefit restore");
  require(!machine.isStarved() || isTold || (isUnwatched && !machine.controlPlane), "{} is left starved", machine.name);
  if (api::isReady(reason)) checkHasSize(model, machine, binding.assignment.size, "Ready");
  const bool keepsPrevious =
      api::meaningOf(reason).rollBack == api::RollBack::AtOnce && reason != api::Reason::CapacityNotHeld;
  const bool saysOtherwise = message.contains("could not be put back") || binding.meta.deletedAt;
  const api::Size goal = binding.meta.deletedAt ? api::Size{} : binding.assignment.size;
  const bool isHeld = model.servesPolicy || (previous.kubelet.sync && machine.syncable && !machine.awaitsNextStart());
  if (keepsPrevious && !saysOtherwise && goal != previous && isHeld && !binding.originals.empty()) {
    checkHasSize(model, machine, previous, api::nameOf(reason));
  }
  // A rollback that was cut short may have lowered the Node under a pod that had just landed. It said so then.
  const bool rollBackFailed = std::ranges::any_of(model.story, [&binding](const std::string& line) {
    return line.contains(binding.meta.name) && line.contains("could not be put back");
  });
  const bool mayNotFit = machine.excuses.overcommitted || rollBackFailed;
  require(model.podsFit(machine) || mayNotFit, "the pods of {} no longer fit", machine.name);
}

}  // namespace

bool AdvertisingCheck::holds() const {
  const controller::NodePointer node = model_.nodes.find(machine_.name);
  // A container that was made with a limit has always had a Node that shows more.
  api::Limits ours = machine_.limits.alsoIn(api::unmetLimits(machine_.created, machine_.limits));
  if (ours.cpus == api::CpuSet()) ours.cpus.reset();
  if (ours.cpu == kOutsideCpu) ours.cpu.reset();
  if (ours.memory == kOutsideMemory) ours.memory.reset();
  return !node || std::ranges::all_of(api::Size{ours}.advertisedCapacity(), [&node](const auto& has) {
    return node->shown(api::Figure::allocatable(has.first)) <= has.second;
  });
}

void AdvertisingCheck::verify() const {
  const bool isExcused = !heldBefore_ || model_.overrides || isDisturbed(model_, machine_);
  require(isExcused || holds(), "{} advertises more than its {}", machine_.name, machine_.limits.text());
}

void checkResize(const Model& model, Machine& machine, const api::Limits& changes, bool holdsLease) {
  const api::Limits lowered = api::limitsBelow(changes, machine.limits);
  const bool onlyRises = lowered.empty() && !changes.cpus;
  const bool isFromOutside = machine.limits.cpu == kOutsideCpu || machine.limits.memory == kOutsideMemory;
  const bool racedAnOutsider = isFromOutside && isDisturbed(model, machine);
  require(holdsLease || onlyRises || racedAnOutsider, "{} is given less with no Lease", machine.name);

  const controller::BindingPointer binding = model.bindingOf(machine);
  api::Limits stored = machine.copyOfOriginals.limits;
  for (const api::Originals& originals : binding ? binding->originals : std::vector<api::Originals>()) {
    if (originals.containerId == machine.containerId) stored = stored.orElse(originals.limits);
  }
  require(changes.notIn(stored).empty() || !binding, "{} is resized before its originals are stored", machine.name);

  const bool leavesRoom = !lowered.memory || lowered.memory >= machine.memoryInUse() || !machine.running;
  require(leavesRoom || machine.excuses.overcommitted || isDisturbed(model, machine),
          "{} is given less memory than it uses", machine.name);

  if (!lowered.cpu || !std::exchange(machine.excuses.restoredByHand, false)) return;
  const auto mayWantIt = [&](const auto& entry) {
    const api::ProfileSpec& spec = entry.second->spec;
    return spec.size.limits.cpu == lowered.cpu || spec.total.cpu || spec.pinning || spec.suspend;
  };
  const bool isOrphan = binding && !model.profiles.find(binding->assignment.profile);
  const bool isOriginal = lowered.cpu == machine.created.cpu || lowered.cpu == kOutsideCpu;
  require(isOrphan || isOriginal || std::ranges::any_of(model.profiles.objects, mayWantIt),
          "{} was restored by hand, and gets a size that no profile has", machine.name);
}

void checkRestart(const Model& model, const Machine& machine, const api::KubeletSettings& settings, bool holdsLease) {
  const bool isAllowed =
      settings.empty() ? machine.files.mayRestartNode || machine.kubelet.mayRestartNode : settings.mayRestartNode;
  require(machine.restart == api::Restart::Alone || (machine.restart == api::Restart::WithNode && isAllowed),
          "{} is restarted unasked", machine.name);
  const api::KubeletSettings& started = machine.kubelet;
  const bool isTrial = machine.limits.cpu < api::MilliCpu{100};
  const bool couldBeLive = model.servesPolicy && started.memory && started.allocatableCpu && settings.memory &&
                           settings.allocatableCpu && !isTrial && !settings.cpus &&
                           withoutLiveFields(started.forKubelet()) == withoutLiveFields(settings.forKubelet());
  const bool isRepinned = machine.limits.cpus != api::CpuSet();
  require(!couldBeLive || isRepinned, "the kubelet of {} is restarted for nothing", machine.name);
  require(holdsLease, "the kubelet of {} is restarted with no Lease", machine.name);
  const bool nodeIsOutOfReach = model.clusterIsOut;
  require(model.podsFit(machine) || machine.excuses.overcommitted || nodeIsOutOfReach, "a restart fails pods of {}",
          machine.name);
}

void checkReportedReady(const Model& model, const api::Binding& binding) {
  const Machine& machine = model.machines.at(binding.assignment.nodeName);
  if (!api::isReady(binding.currentCondition().reason) || isDisturbed(model, machine)) return;
  checkHasSize(model, machine, binding.assignment.size, "reported Ready");
}

void checkSlices(const Model& model) {
  api::CpuSet assigned;
  for (const auto& [name, binding] : model.bindings.objects) {
    if (binding->assignment.engineId.empty()) continue;
    const api::CpuSet slice = binding->assignment.size.limits.cpus.value_or(api::CpuSet());
    require((std::exchange(assigned, assigned | slice) & slice).empty(), "{} shares its slice with a binding", name);
  }
  api::CpuSet enforced;
  for (const auto& [name, machine] : model.machines) {
    const api::CpuSet slice = machine.limits.cpus.value_or(api::CpuSet());
    if (!isSlice(slice)) continue;
    require((std::exchange(enforced, enforced | slice) & slice).empty(), "{} shares its slice with a cgroup", name);
  }
}

void checkAtRest(const Model& model) {
  require(model.apiServerAnswers(), "the API server is left starved");
  for (const auto& [name, machine] : model.machines) {
    if (const auto binding = model.bindingOf(machine)) checkMachineAtRest(model, machine, *binding);
  }
  for (const auto& [name, profile] : model.profiles.objects) {
    require(profile->conditions.observedGeneration == profile->meta.generation, "profile {} has an old status", name);
    if (!api::isReady(profile->conditions.ready.reason)) continue;
    std::int64_t cpu = 0;
    for (const auto& [bindingName, binding] : model.bindings.objects) {
      if (binding->assignment.profile != name) continue;
      require(api::isReady(binding->currentCondition().reason), "profile {} is Ready, and {} is not", name,
              bindingName);
      cpu += binding->assignment.size.limits.cpu.value_or(api::MilliCpu{}).value;
    }
    const auto& budget = profile->spec.total.cpu;
    require(!budget || cpu <= budget->on(api::wholeCpus(kHostCpus)).value, "profile {} is over its total", name);
  }
}

void checkSameAs(const Model& model, const Model& fresh) {
  const auto isContested = [](const Model& one) {
    return std::ranges::any_of(one.bindings.objects, [](const auto& entry) {
      const api::Binding& binding = *entry.second;
      return !api::isReady(binding.currentCondition().reason) || binding.assignment.profile.empty();
    });
  };
  for (const auto& [name, machine] : model.machines) {
    const controller::BindingPointer wanted = fresh.bindingOf(machine);
    const controller::BindingPointer found = model.bindingOf(machine);
    require(!wanted || found, "{} has no binding", name);
    require(wanted || !found || found->assignment.profile.empty(), "{} has a binding that no profile wants", name);
    if (!wanted || !found || !api::isReady(wanted->currentCondition().reason)) continue;
    // A node that is never synced can be starved unnoticed, but not while our files are taken out of it.
    if (fresh.machines.at(name).isStarved()) continue;
    // Who gets the last slice, and whether a share can grow, depends on the nodes that are stuck.
    const api::ProfileSpec& spec = fresh.profiles.find(wanted->assignment.profile)->spec;
    if ((spec.pinning || !spec.total.empty()) && (isContested(model) || isContested(fresh))) continue;
    require(api::isReady(found->currentCondition().reason), "a fresh apply sizes {}, but here: {}", name,
            found->currentCondition().message);
    require(found->assignment.size.advertisedCapacity() == wanted->assignment.size.advertisedCapacity(),
            "a fresh apply gives {} {}", name, wanted->assignment.size.text());
    require(model.nodes.find(name)->state.mark == fresh.nodes.find(name)->state.mark, "{} has another mark", name);
  }
}

void checkNothingIsLeft(const Model& model) {
  require(model.profiles.objects.empty() && model.bindings.objects.empty(), "a deletion never ends");
  for (const auto& [name, machine] : model.machines) {
    checkHasSize(model, machine, {}, "deleted");
    require(machine.files.empty(), "{} keeps a file of ours", name);
    require(machine.copyOfOriginals.empty(), "{} keeps the copy of its originals", name);
    const controller::NodePointer node = model.nodes.find(name);
    require(node->state.mark.empty(), "{} keeps its mark", name);
    const bool showsHost = node->shown(api::Figure::allocatable("memory")) == kHostMemory.quantity();
    require(showsHost || machine.awaitsNextStart(), "{} shows less than the host", name);
  }
}

}  // namespace nodefit::sim
