#include "history.h"

#include <algorithm>

#include "happenings.h"
#include "invariants.h"
#include "nodefit/plan/edit/apply.h"
#include "nodefit/plan/node/node_state.h"
#include "pool_history.h"
#include "reconcile/forecast.h"
#include "user.h"

namespace nodefit::sim {
namespace {

class History : public Simulation {
 public:
  using Simulation::Simulation;

  void play() {
    buildCluster(model, dice);
    calls.faultOneIn = dice.among<std::size_t>({25, 80, 1000});
    if (dice.oneIn(5)) user_.emplace(*this);
    for (std::size_t steps = 6 + dice.below(14); steps > 0; --steps) haveTrouble();
    calls.faultOneIn = 0;
    model.tell("-- the faults stop");
    settle();
    checkAtRest(model);
    checkIsQuiet();
    checkPlanPredictsApply();
    model.tell("-- the pods end, and the nodes are fixed");
    fixEverything();
    settle();
    restartWhereAsked();
    checkAtRest(model);
    checkSameAs(model, freshApply());
    model.tell("-- everything is deleted");
    deleteEverything();
    checkNothingIsLeft(model);
  }

 private:
  void haveTrouble() {
    happen(model, dice);
    if (user_ && dice.oneIn(2)) user_->act();
    if (dice.oneIn(4)) checkStatus();
    if (dice.oneIn(25)) restoreAndEdit();
    if (dice.oneIn(model.clusterIsOut ? 2 : 25)) setClusterOut(!model.clusterIsOut);
    for (auto rounds = dice.among<std::size_t>({0, 1, 3, 5}); rounds > 0; --rounds) {
      const int reconciles = dice.among({1, 4, 20});
      work(reconciles, dice.oneIn(2));
      model.now += dice.among({Duration(300), Duration(5000), Duration(5000), Duration(40'000)});
    }
  }

  /// `nodefit status --check`, whatever the operator is in the middle of.
  void checkStatus() {
    if (!model.apiServerAnswers() || model.clusterIsOut) return;
    Bystander command(model);
    const controller::Environment& environment = command.environment;
    for (const auto& [name, desired] :
         plan::decide(controller::observeFleet(environment, environment.profiles.all())).bindings) {
      if (!desired.node || !desired.existing) continue;
      const auto container = command.engine.containerOf(desired.node->name);
      const auto seen = controller::observeForReport(*desired.node, *container, desired.existing.get());
      const api::Condition condition = controller::presentCondition(environment, desired, command.process);
      const plan::NodeState state = plan::stateOf(&desired, condition, seen, model.wallTime());
      if (state.ready && !state.needsAttention) checkStatusTick(model, model.machines.at(desired.node->name));
    }
  }

  /// The way out of a size that was too small, as a user with no operator takes it.
  void restoreAndEdit() {
    process.reset();
    Machine& machine = model.machines.begin()->second;
    const bool wasSized = !machine.record.empty();
    restoreByHand(model, machine);
    if (!model.apiServerAnswers()) return;
    api::ProfileSpec spec = randomSpec(dice);
    spec.fields[api::path::kShrinkPolicy] = "Safe";
    model.tell("with no operator, profile p gets " + spec.text());
    model.storeProfile("p", spec);
    machine.restoredByHand = wasSized && machine.record.empty();
  }

  void checkIsQuiet() {
    const auto isReady = [](const auto& entry) { return api::isReady(entry.second->currentCondition().reason); };
    if (!std::ranges::all_of(model.bindings.objects, isReady)) return;
    const int writes = model.writes;
    reportStatuses();
    model.now += std::chrono::minutes(6);
    work(100, true);
    require(model.writes == writes, "nodefit writes while its nodes are Ready");
  }

  void checkPlanPredictsApply() {
    api::ProfileSpec spec = randomSpec(dice);
    spec.fields[api::path::kShrinkPolicy] = "Safe";
    model.tell("-- profile z is planned and applied, with " + spec.text());
    for (auto& [name, machine] : model.machines) machine.restoredByHand = false;
    const controller::Environment& environment = process->environment();
    plan::Snapshot<api::Profile> profiles = environment.profiles.all();
    profiles.push_back(std::make_shared<const api::Profile>(api::Meta{"z"}, spec));
    std::map<std::string, api::Condition> predicted;
    controller::ReconcileStates foreseen;
    std::map<std::string, std::pair<api::Limits, int>> untouched;
    for (const auto& [name, desired] : plan::decide(controller::observeFleet(environment, profiles)).bindings) {
      const Machine& machine = model.machines.at(desired.assignment.nodeName);
      const bool isLeftAlone = api::isReady(desired.condition().reason);
      if (isLeftAlone) untouched[machine.name] = {machine.limits, machine.restarts};
      const bool isPlain =
          desired.assignment.profiles().contains("z") && desired.node && !desired.release && !desired.finalSize;
      const bool isSafe = desired.assignment.shrinkPolicy == api::ShrinkPolicy::Safe;
      if (!isPlain || !isSafe || desired.assignment.refusal) continue;
      const controller::Forecast forecast = controller::forecast(environment, desired, *process);
      foreseen[name] = forecast.state;
      predicted[name] = forecast.condition;
    }
    model.storeProfile("z", spec);
    if (dice.oneIn(2)) {
      model.tell("`set` does the work itself, from what it has just seen");
      process = std::make_unique<OperatorProcess>(model, calls, dice);
      process->adopt(foreseen);
    }
    settle();
    checkAtRest(model);
    for (const auto& [name, condition] : predicted) checkCameTrue(*model.bindings.find(name), condition);
    for (const auto& [name, before] : untouched) {
      const Machine& machine = model.machines.at(name);
      model.reached.emplace("check: what plan does not name is left alone");
      require(before == std::pair(machine.limits, machine.restarts), "{} has changed, and plan did not say so", name);
    }
  }

  void checkCameTrue(const api::Binding& binding, const api::Condition& predicted) const {
    const Machine& machine = model.machines.at(binding.assignment.nodeName);
    const api::Condition came = binding.currentCondition();
    // Only trying tells these.
    const bool isUnforeseeable =
        came.reason == api::Reason::NodeStarved || came.reason == api::Reason::KubeletSyncFailed;
    const bool cannotGoBack = machine.overcommitted && (machine.readOnly || machine.kubeletBreaks) &&
                              came.reason == api::Reason::ShrinkBlocked;
    model.reached.emplace("check: plan predicts apply");
    require(came.reason == predicted.reason || isUnforeseeable || cannotGoBack, "plan said {} of {}, and apply {}: {}",
            api::nameOf(predicted.reason), machine.name, api::nameOf(came.reason), came.message);
  }

  void fixEverything() {
    for (auto& [name, machine] : model.machines) {
      std::erase_if(machine.pods, [](const api::Pod& pod) { return pod.kind != api::Pod::Kind::Static; });
      machine.readOnly = machine.kubeletBreaks = machine.kubeletIsDead = machine.isHidden = false;
      if (!machine.running) model.startContainer(machine);
      if (!model.nodes.find(name)) model.registerNode(machine, "a");
      api::Node node = *model.nodes.find(name);
      if (std::exchange(node.state.mark, "") == kForeignMark) model.writeStatus(node);
    }
    for (const auto& [name, profile] : std::map(model.profiles.objects)) {
      api::ProfileSpec spec = profile->spec;
      if (std::exchange(spec.suspend, false)) model.storeProfile(name, spec);
    }
  }

  void restartWhereAsked() {
    for (auto& [name, machine] : model.machines) {
      const controller::BindingPointer binding = model.bindingOf(machine);
      if (!binding || binding->currentCondition().reason != api::Reason::RestartRequired) continue;
      model.tell(name + " is restarted, as its reason asks");
      model.startContainer(machine);
      settle();
      require(model.bindingOf(machine)->currentCondition().reason != api::Reason::RestartRequired, "that did not help");
    }
  }

  /// As `nodefit export` prints them.
  [[nodiscard]] std::vector<Value> exportedProfiles() const {
    const controller::Environment& environment = process->environment();
    return plan::exportOf({kClusterId, controller::observeFleet(environment, environment.profiles.all())}).profiles;
  }

  [[nodiscard]] Model freshApply() const {
    Simulation fresh(0);
    fresh.model = {.now = model.now,
                   .servesPolicy = model.servesPolicy,
                   .cgroupVersion = model.cgroupVersion,
                   .kubeletMinor = model.kubeletMinor,
                   .machines = model.machines};
    for (auto& [name, machine] : fresh.model.machines) {
      fresh.model.createContainer(machine);
      fresh.model.registerNode(machine, model.nodes.find(name)->state.labels.at("tier"));
    }
    for (const Value& object : exportedProfiles()) {
      const api::Profile profile = api::decodeProfile(object);
      fresh.model.storeProfile(profile.meta.name, profile.spec);
    }
    fresh.settle();
    return fresh.model;
  }

  std::optional<User> user_;
};

}  // namespace

HistoryResult playHistory(std::uint64_t seed) {
  History history(seed);
  try {
    constexpr std::uint64_t kOneOfPoolsIn = 8;
    if (seed % kOneOfPoolsIn == 0) {
      playPoolHistory(history);
    } else {
      history.play();
    }
  } catch (const Violation& violation) {
    return {violation.what(), std::move(history.model.story), std::move(history.model.reached)};
  }
  return {std::nullopt, std::move(history.model.story), std::move(history.model.reached)};
}

}  // namespace nodefit::sim
