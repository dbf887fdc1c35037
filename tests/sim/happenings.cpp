#include "happenings.h"

#include <algorithm>

#include "invariants.h"
#include "operator_process.h"
#include "reconcile/engine_only.h"

namespace nodefit::sim {
namespace {

Machine& anyMachine(Model& model, Dice& dice) {
  return std::next(model.machines.begin(), static_cast<std::ptrdiff_t>(dice.below(model.machines.size())))->second;
}

std::string anyTier(Dice& dice) { return dice.among({"a", "b"}); }

api::Pod podRequesting(Model& model, api::MilliCpu cpu, api::Bytes memory) {
  const std::string name = fmt::format("pod-{}", ++model.serial);
  return {.name = name,
          .uid = name,
          .workload = "web",
          .requests = {{"cpu", cpu.quantity()}, {"memory", memory.quantity()}, {"pods", api::Quantity::ofUnits(1)}},
          .ready = true};
}

void joinMachine(Model& model, Dice& dice, bool controlPlane) {
  Machine machine{
      .name = fmt::format("n{}", model.machines.size()), .controlPlane = controlPlane, .syncable = !dice.oneIn(6)};
  if (dice.oneIn(4)) machine.restart = dice.oneIn(4) ? api::Restart::Never : api::Restart::WithNode;
  if (dice.oneIn(8)) machine.config.hardMemory = {"50Mi"};
  machine.config.staticCpuManager = dice.oneIn(20);
  if (dice.oneIn(6)) machine.created.cpu = api::MilliCpu{1200};
  addMachine(model, machine, anyTier(dice));
}

/// Whether its pods have more than we let its Node show, because something else has reset that.
bool isBeyondItsSize(const Model& model, const Machine& machine) {
  const api::NodeResources marked = api::resourcesOfMark(model.nodes.find(machine.name)->state.mark);
  return std::ranges::any_of(machine.requests(), [&marked](const auto& request) {
    const auto ours = marked.find(api::NodeResource::allocatable(request.first));
    return ours != marked.end() && ours->second < request.second;
  });
}

void landPod(Model& model, Dice& dice) {
  Machine& machine = anyMachine(model, dice);
  const api::MilliCpu cpu{dice.among({100, 400, 900})};
  api::Pod pod = podRequesting(model, cpu, api::mebibytes(dice.among({64, 700, 1500})));
  if (dice.oneIn(2)) pod.requests[kGpu] = api::Quantity::ofUnits(1);
  if (dice.oneIn(3)) pod.probePeriod = std::chrono::seconds(1);
  pod.startedAt = model.wallTime();
  machine.pods.push_back(pod);
  const bool isKilled = machine.memoryInUse() > machine.limits.memory;
  if (!model.nodes.find(machine.name) || !model.podsFit(machine) || !model.apiServerAnswers() || isKilled ||
      !model.nodes.find(machine.name)->state.labelling.taints.empty()) {
    machine.pods.pop_back();
    return;
  }
  machine.overcommitted |= isBeyondItsSize(model, machine);
  model.tell(fmt::format("{} lands on {} with {}", pod.name, machine.name, api::Size{.capacity = pod.requests}.text()));
}

void endPod(Model& model, Dice& dice) {
  Machine& machine = anyMachine(model, dice);
  if (machine.pods.empty() || machine.pods.back().kind == api::Pod::Kind::Static) return;
  model.tell(machine.pods.back().name + " ends");
  machine.pods.pop_back();
}

const char* syncText(const api::KubeletOptions& options) {
  if (!options.sync) return ", no sync";
  return options.mayRestartNode ? ", AllowNodeRestart" : "";
}

const char* launcherText(const Machine& machine) {
  if (!machine.syncable) return " that cannot be synced";
  if (machine.restart == api::Restart::Alone) return "";
  return machine.restart == api::Restart::WithNode ? " of k3d" : " of plain k3s";
}

void editProfile(Model& model, Dice& dice) {
  const std::string name = dice.among({"p", "p", "q", "r"});
  const controller::ProfilePointer stored = model.profiles.find(name);
  api::ProfileSpec spec = randomSpec(dice);
  if (stored && dice.oneIn(5)) {
    spec = stored->spec;
    spec.suspend = !spec.suspend;
  }
  const api::Settings settings = api::settingsOf(spec.fields);
  model.tell(fmt::format("profile {} gets {}{}{}{}{}, priority {}, for {}", name, spec.text(),
                         spec.merges() ? ", Merge" : "", spec.suspend ? ", suspended" : "",
                         settings.shrinkPolicy == api::ShrinkPolicy::Force ? ", Force" : "",
                         syncText(settings.size.kubelet), spec.priority,
                         spec.nodeSelector.requirements.empty() ? "all" : spec.nodeSelector.requirements[0].values[0]));
  for (auto& [machineName, machine] : model.machines) machine.restoredByHand = false;
  model.storeProfile(name, spec);
}

void deleteProfile(Model& model, Dice& dice) {
  const controller::ProfilePointer stored = model.profiles.find(dice.among({"p", "q", "r"}));
  if (!stored) return;
  model.tell(fmt::format("profile {} is deleted", stored->meta.name));
  for (auto& [name, machine] : model.machines) machine.restoredByHand = false;
  markDeleted(model.profiles, *stored);
}

void updateFromOutside(Model& model, Machine& machine, Dice& dice) {
  if (dice.oneIn(6)) {
    machine.hangsUntil = model.now + std::chrono::seconds(45);
    machine.kubeletHasDied = true;
    model.tell(machine.name + " hangs for 45 s");
  }
  const bool ofCpu = dice.oneIn(2);
  if (ofCpu) machine.limits.cpu = kOutsideCpu;
  if (!ofCpu) machine.limits = api::Limits{.memory = kOutsideMemory, .swap = api::Bytes{}}.orElse(machine.limits);
  model.engineEvents.push_back(machine.name);
  model.tell(fmt::format("somebody updates {} to {}", machine.name, machine.limits.text()));
}

void changeNode(Model& model, Machine& machine, Dice& dice) {
  const controller::NodePointer node = model.nodes.find(machine.name);
  if (!model.apiServerAnswers()) return;
  if (!node) {
    model.tell(machine.name + " registers again");
    model.registerNode(machine, anyTier(dice));
  } else if (dice.oneIn(3) && !machine.controlPlane) {
    model.tell(fmt::format("Node {} is deleted", machine.name));
    machine.pods.clear();
    model.nodes.erase(machine.name);
  } else {
    api::Node relabelled = *node;
    model.tell(
        fmt::format("{} gets the tier {}", machine.name, relabelled.state.labelling.labels["tier"] = anyTier(dice)));
    model.writeStatus(std::move(relabelled));
  }
}

void changeContainer(Model& model, Machine& machine, Dice& dice) {
  if (machine.controlPlane) return;
  if (machine.running && dice.oneIn(3)) {
    model.tell(machine.name + " is restarted");
    model.startContainer(machine);
    machine.kubeletUpAt = model.now + std::chrono::seconds(5);
  } else if (dice.oneIn(3)) {
    model.tell(machine.name + " gets a new container");
    model.createContainer(machine);
  } else if (machine.running) {
    model.tell(machine.name + " stops");
    machine.running = false;
    model.engineEvents.push_back(machine.name);
  } else {
    model.tell(machine.name + " starts");
    model.startContainer(machine);
  }
}

void restartKubelet(Model& model, Machine& machine, Dice& dice) {
  if (machine.restart != api::Restart::Alone || !machine.running) return;
  const bool losesOurDropIn = !machine.files.forKubelet().empty() && dice.oneIn(3);
  model.tell(fmt::format("the kubelet of {} is restarted{}", machine.name, losesOurDropIn ? " without us" : ""));
  machine.startKubelet();
  if (losesOurDropIn) machine.shown = machine.kubelet = {};
  machine.overcommitted |= !model.podsFit(machine);
}

/// Another management cluster can claim only a Node that has no mark.
void markFromElsewhere(Model& model, Dice& dice) {
  const controller::NodePointer node = model.nodes.find(anyMachine(model, dice).name);
  if (!node || !node->state.mark.empty() || model.bindings.find(api::bindingName(kClusterId, node->name))) return;
  model.tell(node->name + " is marked from elsewhere");
  api::Node marked = *node;
  marked.state.mark = kForeignMark;
  model.writeStatus(std::move(marked));
}

void disturbMachine(Model& model, Dice& dice) {
  Machine& machine = anyMachine(model, dice);
  model.disturb(machine);
  dice.among({updateFromOutside, changeNode, changeContainer, restartKubelet})(model, machine, dice);
}

void damageMachine(Model& model, Dice& dice) {
  Machine& machine = anyMachine(model, dice);
  machine.readOnly = dice.oneIn(3);
  machine.kubeletBreaks = dice.oneIn(3);
  machine.kubeletIsDead = machine.restart == api::Restart::Alone && dice.oneIn(6);
  machine.kubeletHasDied |= machine.kubeletIsDead;
  machine.isHidden = !machine.controlPlane && dice.oneIn(8);
  model.tell(fmt::format("{}: read-only {}, breaking kubelet {}, dead kubelet {}, hidden {}", machine.name,
                         machine.readOnly, machine.kubeletBreaks, machine.kubeletIsDead, machine.isHidden));
}

void deleteBinding(Model& model, Dice& dice) {
  const controller::BindingPointer stored = model.bindingOf(anyMachine(model, dice));
  if (!stored || !model.apiServerAnswers()) return;
  model.tell(stored->meta.name + " is deleted by hand");
  markDeleted(model.bindings, *stored);
}

void addLimits(api::Settings& settings, Dice& dice) {
  api::Limits& limits = settings.size.limits;
  if (dice.oneIn(8)) {
    settings.total.cpu = dice.oneIn(2) ? api::Budget<api::MilliCpu>{{3000}} : api::Budget<api::MilliCpu>{.percent = 75};
  } else if (!dice.oneIn(3)) {
    limits.cpu = api::MilliCpu{dice.among({10, 300, 500, 500, 1000, 1000, 1500, 3000, 9000})};
  }
  if (!dice.oneIn(3)) {
    limits = limits.orElse({.memory = api::mebibytes(dice.among({512, 1024, 2048, 4096})), .swap = api::Bytes{}});
  }
  if (limits.memory && dice.oneIn(5)) limits.swap = api::mebibytes(1024);
  if (dice.oneIn(5)) limits.pids = api::Processes{dice.among({20, 4096, 4096})};
  if (dice.oneIn(5)) {
    settings.pinning = dice.oneIn(4)
                           ? api::CpuPinning{.pool = api::CpuSet::firstN(3)}
                           : api::CpuPinning{.pool = api::CpuSet::parse(dice.among({"0-3", "0-1", "2-3"})).value(),
                                             .cpusPerNode = dice.among({1, 1, 2})};
  }
}

api::Settings randomSettings(Dice& dice) {
  api::Settings settings;
  addLimits(settings, dice);
  api::Size& size = settings.size;
  size.kubelet.sync = !dice.oneIn(5);
  size.kubelet.mayRestartNode = size.kubelet.sync && dice.oneIn(3);
  if (size.kubelet.sync && dice.oneIn(size.kubelet.mayRestartNode ? 3 : 40)) {
    size.limits.disk = api::mebibytes(dice.among({512, 2048, 4096}));
  }
  if (size.kubelet.sync && dice.oneIn(8)) size.limits.bandwidth = api::BitRate{dice.among({10'000'000, 50'000'000})};
  size.podsSeeNode = size.kubelet.sync && dice.oneIn(5);
  if (size.limits.memory && dice.oneIn(3)) size.reserved["memory"] = api::mebibytes(256).quantity();
  if (size.limits.memory && size.kubelet.sync && dice.oneIn(5)) size.kubelet.evictionMemory = api::mebibytes(100);
  size.kubelet.autoEviction = size.kubelet.sync && !size.kubelet.evictionMemory && dice.oneIn(6);
  if (dice.oneIn(3)) size.capacity[kGpu] = api::Quantity::ofUnits(2);
  if (settings.total.cpu && dice.oneIn(10)) settings.total.cpu = {.amount = {15}};
  settings.total.isCeiling = !settings.total.empty() && dice.oneIn(2);
  if (dice.oneIn(8)) size.labels["tier"] = anyTier(dice);
  if (dice.oneIn(10)) size.taints.push_back({"own", "x", dice.among({"NoSchedule", "NoExecute"})});
  if (dice.oneIn(10)) size.capacity["pods"] = api::Quantity::ofUnits(2);
  if (dice.oneIn(40)) size.capacity["cpu"] = api::Quantity::ofUnits(64);
  if (dice.oneIn(8)) settings.shrinkPolicy = api::ShrinkPolicy::Force;
  if (dice.oneIn(8)) settings.deletionPolicy = api::DeletionPolicy::Orphan;
  return settings;
}

}  // namespace

Machine& addMachine(Model& model, const Machine& kind, const std::string& tier) {
  Machine& machine = model.machines[kind.name] = kind;
  if (machine.controlPlane) {
    machine.pods.push_back(podRequesting(model, {250}, api::mebibytes(100)));
    machine.pods.back().kind = api::Pod::Kind::Static;
  }
  model.createContainer(machine);
  model.registerNode(machine, tier);
  model.tell(fmt::format("{} joins{}{} with cpu {}", machine.name, machine.controlPlane ? " as a control plane" : "",
                         launcherText(machine), machine.created.cpu.value_or(api::MilliCpu{}).text()));
  return machine;
}

void buildCluster(Model& model, Dice& dice) {
  model.servesPolicy = !dice.oneIn(3);
  model.cgroupVersion = dice.among({1, 2});
  model.kubeletMinor = model.servesPolicy ? dice.among({34, 36}) : 34;
  model.tell(fmt::format("1.{}, policy {}, cgroup v{}", model.kubeletMinor, model.servesPolicy, model.cgroupVersion));
  joinMachine(model, dice, dice.oneIn(2));
  if (!dice.oneIn(3)) joinMachine(model, dice, false);
}

api::ProfileSpec randomSpec(Dice& dice) {
  api::ProfileSpec spec{.priority = dice.among({0, 0, 1}), .fields = api::fieldsOf(randomSettings(dice))};
  if (dice.oneIn(2)) spec.nodeSelector.requirements.push_back({"tier", api::Selector::Operator::In, {anyTier(dice)}});
  if (!dice.oneIn(3)) return spec;
  spec.mergePolicy = api::MergePolicy::Merge;
  const std::string hidden = dice.among({"limits.cpu", "limits.pids", "capacity", "cpuPinning", "labels.tier"});
  const auto isHidden = [&hidden](const auto& field) { return api::path::covers(hidden, field.first); };
  if (dice.oneIn(2) && std::ranges::none_of(spec.fields, isHidden) && !spec.fields.contains("total.cpu")) {
    spec.unset.insert(hidden);
  }
  return spec;
}

void happenMeanwhile(Model& model, Dice& dice) {
  if (dice.oneIn(40)) {
    abandonTrials(model);
  } else if (!dice.oneIn(3)) {
    landPod(model, dice);
  } else if (dice.oneIn(6)) {
    disturbMachine(model, dice);
  } else {
    model.reportStatus(anyMachine(model, dice));
  }
}

void happen(Model& model, Dice& dice) {
  if (dice.oneIn(20) && model.machines.size() < 3 && model.apiServerAnswers()) {
    joinMachine(model, dice, false);
  } else if (dice.oneIn(60) && model.apiServerAnswers()) {
    markFromElsewhere(model, dice);
  } else if (dice.oneIn(16)) {
    restoreByHand(model, anyMachine(model, dice));
  } else if (model.apiServerAnswers()) {
    dice.among({editProfile, editProfile, editProfile, editProfile, editProfile, deleteProfile, deleteProfile, landPod,
                landPod, landPod, endPod, disturbMachine, damageMachine, deleteBinding, happenMeanwhile})(model, dice);
  }
}

void restoreByHand(Model& model, Machine& machine) {
  model.tell("nodefit restore " + machine.name);
  model.disturb(machine);
  Bystander command(model);
  const auto container = command.engine.containerOf(machine.name);
  const bool hangs = model.now < machine.hangsUntil;
  const auto pause = [&model] {
    model.now += std::chrono::seconds(5);
    return true;
  };
  const auto restored =
      controller::restoreThroughEngine(container, true, command.process, {[](auto /*what*/) {}, pause});
  require(restored || machine.readOnly || hangs, "restore fails: {}", restored ? "" : restored.error().message);
  require(!machine.isStarved(), "restore leaves {} starved", machine.name);
  if (restored && restored->kubeletSynced) {
    checkRestoredTick(model, machine, controller::observeRestored(*container).message);
  }
}

void abandonTrials(Model& model) {
  Bystander command(model);
  for (auto& [name, machine] : model.machines) {
    if (controller::abandonTrial(command.engine.containerOf(name)).value().empty()) continue;
    model.tell("another command has taken back the trial of " + name);
    model.reached.emplace("action: abandon a trial");
    model.disturb(machine);
  }
}

}  // namespace nodefit::sim
