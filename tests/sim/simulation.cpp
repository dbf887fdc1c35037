#include "simulation.h"

#include "happenings.h"
#include "invariants.h"

namespace nodefit::sim {

Simulation::Simulation(std::uint64_t seed) : dice(seed) {
  calls.meanwhile = [this] {
    if (process && dice.oneIn(3)) {
      process->overlap();
    } else {
      happenMeanwhile(model, dice);
    }
  };
  calls.afterWrite = [this] { checkSlices(model); };
}

int Simulation::work(int most, bool deliverEverything) {
  int done = 0;
  try {
    if (process && process->hasGivenUp()) throw Crash();
    // As a command or the operator does when it cannot connect.
    if (!process && !model.apiServerAnswers()) abandonTrials(model);
    if (!process && !model.apiServerAnswers()) return 0;
    if (!process) process = std::make_unique<OperatorProcess>(model, calls, dice);
    process->setClusterOut(model.clusterIsOut);
    while (done < most && process->step(deliverEverything)) ++done;
  } catch (const Crash&) {
    model.tell("the operator dies");
    model.reached.emplace("fault: the process dies");
    process.reset();
  }
  return done;
}

void Simulation::settle() {
  setClusterOut(false);
  runUntilQuiet();
  // The longest that a failed size is held off.
  model.now += std::chrono::minutes(11);
  runUntilQuiet();
}

void Simulation::runUntilQuiet() {
  // A Node that keeps being reset is never quiet. A trial that begins in the last round must still be seen through.
  const auto mostRounds = [this] { return model.apiServerAnswers() ? 30 : 40; };
  for (int round = 0, quiet = 0; quiet < 3 && round < mostRounds(); ++round) {
    const int writes = model.writes;
    workUntilIdle();
    if (round % 4 == 0 && round < 24) reportStatuses();
    quiet = model.writes == writes && process && !process->hasNodeOnTrial() ? quiet + 1 : 0;
    model.now += std::chrono::seconds(16);
  }
}

void Simulation::workUntilIdle() {
  // A pool of nine makes and sizes them all in one go.
  const int mostAtOnce = model.isKind ? 4000 : 200;
  if (work(mostAtOnce, true) < mostAtOnce) return;
  // A command in a starved node takes so long that, with two such nodes, something is always due.
  const Time start = model.now;
  work(mostAtOnce, true);
  const bool onlyWaits = model.now - start > mostAtOnce * std::chrono::seconds(1);
  require(onlyWaits, "the operator never rests");
}

void Simulation::reportStatuses() {
  for (auto& [name, machine] : model.machines) model.reportStatus(machine);
}

void Simulation::setClusterOut(bool out) {
  if (std::exchange(model.clusterIsOut, out) != out) {
    model.tell(out ? "the cluster is out of reach" : "the cluster is back");
  }
  if (process) process->setClusterOut(out);
}

void Simulation::deleteEverything() {
  for (const auto& [name, profile] : std::map(model.profiles.objects)) markDeleted(model.profiles, *profile);
  work(0, true);
  for (const auto& [name, node] : model.nodes.objects) {
    const std::string bindingName = api::bindingName(kClusterId, name);
    if (node->state.mark.empty() || model.bindings.find(bindingName)) continue;
    const api::Assignment orphaned{.clusterId = kClusterId, .nodeName = name};
    std::ignore = process->environment().bindings.create({.meta = {bindingName}, .assignment = orphaned});
  }
  settle();
  for (const auto& [name, binding] : std::map(model.bindings.objects)) markDeleted(model.bindings, *binding);
  settle();
  reportStatuses();
}

}  // namespace nodefit::sim
