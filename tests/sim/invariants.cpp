#include "invariants.h"

#include <algorithm>

#include "nodefit/plan/node/oom_score.h"

namespace nodefit::sim {
namespace {

void reach(const Model& model, std::string_view check) { model.reached.insert(fmt::format("check: {}", check)); }

/// The memory threshold of a kubelet that is synced, where the size names none.
api::Bytes usualThreshold(const Machine& machine, const api::Size& size) {
  const api::Bytes own = machine.config.hardMemory.of({});
  const bool getsOne = own.value == 0 && size.kubelet.autoEviction && machine.restart != api::Restart::Never;
  return getsOne ? api::mebibytes(100) : own;
}

bool requestsFit(const Machine& machine, const api::Size& size) {
  return std::ranges::all_of(machine.requests(), [&](const auto& request) {
    const auto& [resource, requested] = request;
    api::ResourceList capacity = size.advertisedCapacity();
    capacity.emplace(api::kCpu, api::wholeCpus(kHostCpus).quantity());
    capacity.emplace(api::kMemory, kHostMemory.quantity());
    if (!capacity.contains(resource)) return !api::isExtendedResource(resource);
    const api::Bytes eviction =
        resource == api::kMemory ? size.kubelet.evictionMemory.value_or(usualThreshold(machine, size)) : api::Bytes{};
    return requested + api::amountOf(size.reserved, resource) + eviction.quantity() <= capacity.at(resource);
  });
}

/// With a tenth to spare, and clear of what the size keeps from pods.
bool useFits(const Machine& machine, const api::Limits& limits, api::Bytes kept = {}) {
  const std::int64_t used = machine.memoryInUse().value + machine.swapInUse().value;
  return !limits.memory || used <= (limits.memory->value - kept.value) / 10 * 9;
}

/// The kubelet of k3s keeps the resources that it started with, and without the policy the Node has those.
bool canHold(const Model& model, const Machine& machine, const api::Size& size) {
  const bool kubeletHasIt =
      machine.restart == api::Restart::Alone || machine.kubelet.forKubelet() == machine.files.forKubelet();
  return model.servesPolicy || (size.kubelet.sync && machine.syncable && kubeletHasIt);
}

/// A new container's score, as the kubelet gives it and the agent corrects it.
bool scoresForItsSize(const Machine& machine) {
  const api::Bytes request = api::mebibytes(300);
  const api::Bytes then = machine.kubelet.memory.value_or(kHostMemory);
  const api::Bytes now = machine.files.memory.value_or(then);
  int score = plan::burstableScore(request, then);
  if (plan::scoresAreStale(machine.files, machine.kubelet)) score = plan::rescore(score, {request}, then, now);
  return score == std::max<std::int64_t>(1000 - (1000 * request.value / now.value), 3);
}

/// Pools that are shared whole have three CPUs or more here.
bool isSlice(const std::optional<api::CpuSet>& cpus) { return cpus && !cpus->empty() && cpus->size() <= 2; }

api::KubeletSettings withoutPidCount(api::KubeletSettings settings) {
  if (settings.pids) settings.pids = api::Processes{};
  return settings;
}

api::KubeletSettings withoutLiveFields(api::KubeletSettings settings) {
  settings = withoutPidCount(settings);
  settings.allocatableCpu.reset();
  settings.memory.reset();
  settings.reservedMemory = {};
  return settings;
}

api::Quantity allocatableOf(const api::Size& size, const std::string& resource, api::Bytes ownMemoryThreshold) {
  const api::Quantity capacity = size.advertisedCapacity().at(resource);
  api::Bytes threshold;
  if (resource == api::kMemory) threshold = size.kubelet.evictionMemory.value_or(ownMemoryThreshold);
  if (resource == api::kStorage) threshold = api::mebibytes((capacity.units() / 10) >> 20);
  return capacity - api::amountOf(size.reserved, resource) - threshold.quantity();
}

void checkHasSize(const Model& model, const Machine& machine, const api::Size& size, std::string_view because) {
  const controller::NodePointer node = model.nodes.find(machine.name);
  if (!node || !machine.running) return;
  const auto check = [&](bool holds, std::string_view what) {
    if (holds) return;
    throw Violation(fmt::format("{} is {}, but {} not that of {}", machine.name, because, what, size.text()));
  };
  check(api::unmetLimits(size.limits, machine.limits).empty(), "its limits are");
  reach(model, "a node has its size");
  const api::Limits others = machine.limits.notIn(size.limits);
  check(!others.cpu || others.cpu == machine.created.cpu || others.cpu == kOutsideCpu, "its CPU limit is");
  check(!others.memory || others.memory == machine.created.memory || others.memory == kOutsideMemory, "its memory is");
  check(others.memory != machine.created.memory || others.swap == machine.created.swap, "its swap is");
  check(!others.pids || others.pids == machine.created.pids, "its pids are");
  check(!isSlice(others.cpus), "its CPUs are");

  const bool synced = size.kubelet.sync && machine.syncable;
  const bool nodeIsRestarted = size.kubelet.mayRestartNode && !machine.files.empty();
  const bool mayLag = machine.restart != api::Restart::Alone && !nodeIsRestarted;
  const auto fixedAtStart = model.servesPolicy ? withoutLiveFields : withoutPidCount;
  check(mayLag || machine.restart == api::Restart::Never ||
            fixedAtStart(machine.kubelet.forKubelet()) == fixedAtStart(machine.files.forKubelet()),
        "its kubelet has not restarted, and so is");
  check(machine.shown.memory == (synced ? size.limits.memory : std::nullopt), "its kubelet's memory is");
  check(machine.shown.allocatableCpu.has_value() == (synced && size.limits.usableCpu()), "its kubelet's CPU is");
  check(machine.disk == size.limits.disk || (machine.diskAwaitsStart && !size.limits.disk), "its disk is");
  check(machine.shown.limits.bandwidth == size.limits.bandwidth, "its link is");
  check(scoresForItsSize(machine), "its OOM scores are");
  const bool keepsMetric = model.kubeletMinor < 35 || machine.restart != api::Restart::Alone;
  check(keepsMetric || machine.kubelet.memory == machine.files.memory, "its kubelet's metrics are");
  check(machine.shown.podView == size.podsSeeNode, "its pods' view is");
  check(machine.shown.podViewCpu == (size.podsSeeNode ? size.limits.cpu : std::nullopt), "its pods' CPUs are");
  const api::Bytes ownThreshold = synced ? usualThreshold(machine, size) : api::Bytes{};
  for (const auto& [resource, capacity] : size.advertisedCapacity()) {
    const api::Quantity allocatable = allocatableOf(size, resource, ownThreshold);
    check(node->shown(api::NodeResource::allocatable(resource)) == allocatable, "its allocatable " + resource + " is");
  }
  check(node->shown(api::NodeResource::capacity(kGpu)).has_value() == size.capacity.contains(kGpu), "its GPUs are");
  const api::Node::Labelling& labelling = node->state.labelling;
  check(std::ranges::is_permutation(labelling.taints, size.taints), "its taints are");
  check(size.labels.empty() ? labelling.replaced.labels.empty() : labelling.labels.at("tier") == size.labels.at("tier"),
        "its labels are");
}

/// A refused size leaves the previous one whole, unless pods have outgrown that or the node cannot be changed.
void checkKeepsPrevious(const Model& model, const Machine& machine, const api::Binding& binding, api::Reason reason) {
  const api::Size previous = binding.status.applied.value_or(api::Size{});
  const api::Size goal = binding.meta.deletedAt ? api::Size{} : binding.assignment.size;
  const bool rollsBack =
      api::meaningOf(reason).rollBack == api::RollBack::AtOnce && reason != api::Reason::CapacityNotHeld;
  if (!rollsBack || goal == previous || binding.originals.empty() || !canHold(model, machine, previous)) return;
  const api::Limits wayBack = previous.limits.orElse(machine.record.originals.limits);
  const bool isOutgrown = !requestsFit(machine, previous) || !useFits(machine, wayBack, api::mebibytes(356));
  const bool wouldEvict = !previous.taints.empty() && !machine.pods.empty();
  const bool lacksItsDisk = previous.limits.disk && !machine.disk && !previous.kubelet.mayRestartNode;
  const bool cannotChange = lacksItsDisk || machine.readOnly || machine.kubeletBreaks || machine.kubeletIsDead;
  if (isOutgrown || wouldEvict || cannotChange) return;
  reach(model, "a refused node has its previous size");
  checkHasSize(model, machine, previous, api::nameOf(reason));
}

void checkMachineAtRest(const Model& model, const Machine& machine, const api::Binding& binding) {
  const auto [reason, message] = binding.currentCondition();
  require(!api::isInProgress(reason), "{} never comes to rest: {}", machine.name, message);
  if (api::isPaused(reason) || !machine.running || machine.isHidden) return;
  require(!machine.isStarved(), "{} is left starved", machine.name);
  if (api::isReady(reason)) {
    checkHasSize(model, machine, binding.assignment.size, "Ready");
    require(!machine.kubeletIsDead, "{} is Ready, and its kubelet is dead", machine.name);
  }
  checkKeepsPrevious(model, machine, binding, reason);
  if (machine.overcommitted) return;
  reach(model, "pods fit at rest");
  require(model.podsFit(machine), "the pods of {} no longer fit", machine.name);
}

}  // namespace

void catchUp(Model& model) {
  model.seenUpTo = model.serial;
  for (auto& [name, machine] : model.machines) {
    if (!machine.overcommitted && !machine.overridesCpu) continue;
    const controller::BindingPointer binding = model.bindingOf(machine);
    const bool isSettled = binding && binding->assignment.shrinkPolicy == api::ShrinkPolicy::Safe &&
                           api::isReady(binding->currentCondition().reason) && !binding->meta.deletedAt;
    if (isSettled) machine.overridesCpu = binding->assignment.size.capacity.contains(api::kCpu);
    if (isSettled && model.podsFit(machine) && requestsFit(machine, binding->assignment.size)) {
      machine.overcommitted = false;
    }
  }
}

bool AdvertisingCheck::holds() const {
  const controller::NodePointer node = model_.nodes.find(machine_.name);
  // A container that was made with a limit has always had a Node that shows more.
  api::Limits ours = machine_.limits.alsoIn(api::unmetLimits(machine_.created, machine_.limits));
  if (ours.cpus == api::CpuSet()) ours.cpus.reset();
  if (ours.cpu == kOutsideCpu) ours.cpu.reset();
  if (ours.memory == kOutsideMemory) ours.memory.reset();
  api::ResourceList has = api::Size{ours}.advertisedCapacity();
  if (machine_.overridesCpu) has.erase("cpu");
  return !node || std::ranges::all_of(has, [&node](const auto& one) {
    return node->shown(api::NodeResource::allocatable(one.first)) <= one.second;
  });
}

void AdvertisingCheck::verify() const {
  if (!heldBefore_ || model_.isJustDisturbed(machine_)) return;
  reach(model_, "no more is advertised than there is");
  require(holds(), "{} advertises more than its {}", machine_.name, machine_.limits.text());
}

void checkResize(const Model& model, Machine& machine, const api::Limits& changes, bool holdsLease,
                 bool grewAfterCheck) {
  const api::Limits lowered = api::limitsBelow(changes, machine.limits);
  const bool onlyRises = lowered.empty() && !changes.cpus;
  const bool isFromOutside = machine.limits.cpu == kOutsideCpu || machine.limits.memory == kOutsideMemory;
  const bool racedAnOutsider = isFromOutside && model.isJustDisturbed(machine);
  require(holdsLease || onlyRises || racedAnOutsider, "{} is given less with no Lease", machine.name);

  const controller::BindingPointer binding = model.bindingOf(machine);
  const api::Originals* listed = binding ? binding->originalsOf(machine.containerId) : nullptr;
  const api::Limits stored = machine.record.originals.limits.orElse(listed != nullptr ? listed->limits : api::Limits{});
  reach(model, "originals are stored first");
  require(changes.notIn(stored).empty() || !binding, "{} is resized before its originals are stored", machine.name);

  const api::Limits after = changes.orElse(machine.limits);
  if (starves(lowered) && !machine.isStarved()) {
    reach(model, "a trial is recorded first");
    require(machine.record.trial || model.isJustDisturbed(machine), "{} is starved with no trial on record",
            machine.name);
  }
  if ((lowered.memory || lowered.swap) && machine.running && !machine.overcommitted && !grewAfterCheck &&
      !model.isJustDisturbed(machine)) {
    reach(model, "a safe shrink leaves room");
    require(after.memory == api::Bytes::unlimited() ||
                after.memory.value_or(api::Bytes{}).value + after.swap.value_or(api::Bytes{}).value >=
                    machine.memoryInUse().value + machine.swapInUse().value,
            "{} is given less memory than it uses", machine.name);
  }

  if (!lowered.cpu || !std::exchange(machine.restoredByHand, false)) return;
  const auto mayWantIt = [&](const auto& entry) {
    const api::Settings settings = api::settingsOf(entry.second->spec.fields);
    return settings.size.limits.cpu == lowered.cpu || settings.total.cpu || settings.pinning ||
           entry.second->spec.suspend;
  };
  const bool isOrphan = binding && (!model.profiles.find(binding->assignment.profile) ||
                                    binding->assignment.orphaned.contains("limits.cpu"));
  const bool isOriginal = lowered.cpu == machine.created.cpu || lowered.cpu == kOutsideCpu;
  require(isOrphan || isOriginal || std::ranges::any_of(model.profiles.objects, mayWantIt),
          "{} was restored by hand, and gets a size that no profile has", machine.name);
}

void checkRestart(const Model& model, const Machine& machine, const api::KubeletChange& change, bool holdsLease) {
  const api::KubeletSettings& settings = change.settings;
  const bool movesDisk = settings.limits.disk != machine.disk;
  require(change.restartsNode || !machine.needsRestartFor(settings), "the wrong part of {} is restarted", machine.name);
  if (movesDisk && settings.limits.disk) {
    reach(model, "a disk is allowed and has room");
    require(settings.mayRestartNode && settings.limits.disk > kFilesOfANode,
            "the files of {} are moved unasked, or to too small a disk", machine.name);
  }
  const bool isAllowed =
      settings.empty() ? machine.files.mayRestartNode || machine.kubelet.mayRestartNode : settings.mayRestartNode;
  require(machine.restart == api::Restart::Alone || (machine.restart == api::Restart::WithNode && isAllowed),
          "{} is restarted unasked", machine.name);
  const api::KubeletSettings& started = machine.kubelet;
  const bool isTrial = machine.limits.cpu < api::MilliCpu{100};
  const bool isForMetric = model.kubeletMinor >= 35 && started.memory != settings.memory;
  reach(model, "a restart is needed and allowed");
  const bool couldBeLive = model.servesPolicy && !isForMetric && !machine.config.staticCpuManager && started.memory &&
                           started.allocatableCpu && settings.memory && settings.allocatableCpu && !isTrial &&
                           !settings.cpus &&
                           withoutLiveFields(started.forKubelet()) == withoutLiveFields(settings.forKubelet());
  const bool isRepinned = machine.limits.cpus != api::CpuSet();
  const bool isNeeded = !couldBeLive || isRepinned || movesDisk;
  require(isNeeded || model.isJustDisturbed(machine), "the kubelet of {} is restarted for nothing", machine.name);
  require(holdsLease, "the kubelet of {} is restarted with no Lease", machine.name);
  const bool nodeIsOutOfReach = model.clusterIsOut;
  require(model.podsFit(machine) || machine.overcommitted || nodeIsOutOfReach, "a restart fails pods of {}",
          machine.name);
}

void checkReportedReady(const Model& model, const api::Binding& binding) {
  const Machine& machine = model.machines.at(binding.assignment.nodeName);
  if (!api::isReady(binding.currentCondition().reason) || model.isJustDisturbed(machine)) return;
  checkHasSize(model, machine, binding.assignment.size, "reported Ready");
}

void checkStatusTick(const Model& model, const Machine& machine) {
  reach(model, "a tick of status is true");
  checkHasSize(model, machine, model.bindingOf(machine)->assignment.size, "ticked by status");
  require(model.kubeletRuns(machine) || machine.files.empty(), "status ticks {}, whose kubelet is down", machine.name);
}

void checkRestoredTick(const Model& model, const Machine& machine, const std::string& fault) {
  if (!fault.empty() || !machine.running || !machine.syncable) return;
  reach(model, "a tick of restored is true");
  require(model.kubeletRuns(machine) && machine.kubelet.forKubelet().empty(), "{} is called restored", machine.name);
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
    reach(model, "slices are disjoint");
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
      const StringMap sources = binding->assignment.sourceOfEachField();
      if (!binding->assignment.profiles().contains(name)) continue;
      require(api::isReady(binding->currentCondition().reason), "profile {} is Ready, and {} is not", name,
              bindingName);
      const bool isShare = sources.contains("limits.cpu") && sources.at("limits.cpu") == name;
      if (isShare) cpu += binding->assignment.size.limits.cpu.value_or(api::MilliCpu{}).value;
    }
    const auto budget = api::totalOf(profile->spec.fields).cpu;
    require(!budget || cpu <= budget->on(api::wholeCpus(kHostCpus)).value, "profile {} is over its total", name);
  }
}

void checkSameAs(const Model& model, const Model& fresh) {
  const auto isContested = [](const Model& one) {
    return std::ranges::any_of(one.bindings.objects, [](const auto& entry) {
      const api::Binding& binding = *entry.second;
      return !api::isReady(binding.currentCondition().reason) || binding.assignment.profile.empty() ||
             !binding.assignment.orphaned.empty();
    });
  };
  for (const auto& [name, machine] : model.machines) {
    const controller::BindingPointer wanted = fresh.bindingOf(machine);
    const controller::BindingPointer found = model.bindingOf(machine);
    require(!wanted || found, "{} has no binding", name);
    require(wanted || !found || found->assignment.profile.empty(), "{} has a binding that no profile wants", name);
    if (!wanted || !found || !api::isReady(wanted->currentCondition().reason)) continue;
    if (machine.kubeletHasDied && found->currentCondition().reason == api::Reason::NodeStarved) continue;
    // An orphan keeps the refusal of the profile that it came from.
    if (found->assignment.profile.empty() && found->assignment.refusal) continue;
    // Who gets the last slice, and whether a node under a total can grow, depends on the nodes that are stuck.
    const auto sharesWithOthers = [&wanted](const auto& entry) {
      const api::Settings settings = api::settingsOf(entry.second->spec.fields);
      const bool isItsProfile = wanted->assignment.profiles().contains(entry.first);
      return settings.total.isCeiling || (isItsProfile && (settings.pinning || !settings.total.empty()));
    };
    if (std::ranges::any_of(model.profiles.objects, sharesWithOthers) && (isContested(model) || isContested(fresh))) {
      continue;
    }
    reach(model, "the end is that of a fresh apply");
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
    require(machine.record.empty(), "{} keeps its record", name);
    const controller::NodePointer node = model.nodes.find(name);
    require(node->state.mark.empty(), "{} keeps its mark", name);
    const bool showsHost = node->shown(api::NodeResource::allocatable("memory")) == kHostMemory.quantity();
    require(showsHost || machine.restart == api::Restart::WithNode, "{} shows less than the host", name);
    require(machine.limits.cpus == api::CpuSet() || machine.limits.cpus == api::CpuSet::firstN(kHostCpus),
            "{} is left pinned", name);
  }
}

}  // namespace nodefit::sim
