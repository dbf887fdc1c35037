#include "user.h"

#include <algorithm>

#include "input/selector_flags.h"
#include "input/size_flags.h"
#include "nodefit/plan/edit/undo.h"

namespace nodefit::sim {
namespace {

void addFlag(Wish& wish, std::string_view name, const std::string& value) {
  std::ranges::copy(commands::readSizeFlag(name, value).value(), std::back_inserter(wish.request.edits));
  wish.words += fmt::format(" {} {}", name, value);
}

void chooseNodes(Wish& wish, const Model& model, Dice& dice) {
  const std::string name = fmt::format("n{}", dice.below(model.machines.size()));
  const std::string tier = dice.among({"", "a", "b"});
  if (dice.oneIn(3)) {
    wish.words = name;
    wish.request.nodeNames = {name};
    wish.nodes = {name};
    return;
  }
  wish.words = tier.empty() ? "(all)" : "-l tier=" + tier;
  if (!tier.empty()) commands::selectByLabels(wish.request, "tier=" + tier).value();
  for (const auto& [nodeName, node] : model.nodes.objects) {
    if (tier.empty() || node->state.labels.at("tier") == tier) wish.nodes.insert(nodeName);
  }
}

void chooseCpu(Wish& wish, Dice& dice) {
  if (dice.oneIn(3)) {
    wish.totals.emplace("cpu");
    wish.givesCpuTotal = !dice.oneIn(3);
    addFlag(wish, "--total-cpus", wish.givesCpuTotal ? "3" : "none");
    return;
  }
  wish.given.limits.cpu = api::MilliCpu{dice.among({500, 1000, 1500})};
  addFlag(wish, "--cpus", wish.given.limits.cpu->text());
}

void chooseMemory(Wish& wish, Dice& dice) {
  if (dice.oneIn(4)) {
    wish.totals.emplace("memory");
    addFlag(wish, "--total-memory", "4608m");
    return;
  }
  wish.removesMemory = dice.oneIn(5);
  if (!wish.removesMemory) wish.given.limits.memory = api::mebibytes(dice.among({1024, 2048}));
  addFlag(wish, "--memory", wish.given.limits.memory ? wish.given.limits.memory->text() : "none");
}

Wish randomWish(const Model& model, Dice& dice) {
  Wish wish;
  chooseNodes(wish, model, dice);
  if (dice.oneIn(2)) chooseCpu(wish, dice);
  if (dice.oneIn(2)) chooseMemory(wish, dice);
  if (dice.oneIn(4)) {
    wish.given.limits.pids = api::Processes{3000};
    addFlag(wish, "--pids", "3000");
  }
  if (wish.request.edits.empty()) {
    wish.given.capacity[kGpu] = api::Quantity::ofUnits(3);
    addFlag(wish, "--capacity", fmt::format("{}=3", kGpu));
  }
  return wish;
}

Specs madeBySet(Specs specs) {
  std::erase_if(specs, [](const auto& named) { return !named.first.starts_with("set-"); });
  return specs;
}

Declared declaredIn(const plan::ClusterState& state, const controller::Environment& environment) {
  Declared declared{.specs = specsOf(state.fleet.profiles)};
  for (const auto& node : state.nodes()) declared.sizes[node->name] = {};
  for (const auto& [name, desired] :
       plan::decide(controller::observeFleet(environment, state.fleet.profiles)).bindings) {
    const api::Assignment& assignment = desired.assignment;
    if (!desired.node || assignment.refusal || assignment.suspend || desired.isAwaited) {
      declared.sizes.erase(assignment.nodeName);
    } else if (!desired.restores()) {
      declared.sizes[assignment.nodeName] = desired.goal();
    }
  }
  return declared;
}

}  // namespace

struct User::Command : Bystander {
  using Bystander::Bystander;

  controller::Transaction transaction{environment, client.journals, client.journals.refresh(plan::kJournalName)};
  bool force = false;
};

void User::act() {
  if (!model_.apiServerAnswers() || model_.clusterIsOut) return;
  Command command(model_);
  command.force = dice_.oneIn(6);
  (this->*dice_.among({&User::set, &User::set, &User::set, &User::set, &User::undo, &User::undo, &User::redo,
                       &User::editWithKubectl}))(command);
}

void User::set(Command& command) {
  const Wish wish = randomWish(model_, dice_);
  const plan::ClusterState& state = command.transaction.state();
  const Result<plan::Edit> edit = plan::set(wish.request, state);
  model_.tell(fmt::format("nodefit set {}{}", wish.words, edit ? "" : ": " + edit.error().message));
  if (!edit || !command.transaction.deletionsInTheWay(*edit).empty()) return;
  const Declared after = declaredIn(state.after(edit->changes), command.environment);
  checkSet(model_, wish, declaredIn(state, command.environment), after);
  if (!begin(command, *edit)) return;
  const Step step = Step::between(expected_, madeBySet(after.specs));
  if (!step.names.empty()) {
    done_.push_back(step);
    undone_.clear();
  }
  expected_ = step.after;
  carryOut(command, *edit);
}

void User::replay(Command& command, const std::string& word, std::vector<Step>& from, std::vector<Step>& onto) {
  const plan::ClusterState& state = command.transaction.state();
  const Result<plan::Edit> edit = word == "undo" ? plan::undo({}, state) : plan::redo(state);
  model_.tell(fmt::format("nodefit {}{}", word, edit ? "" : ": " + edit.error().message));
  const bool finishes = killed_ == word;
  const bool isPossible = finishes || (!from.empty() && from.back().canBeTakenFrom(expected_));
  require(edit.has_value() == isPossible, "{} {}", word, edit ? "takes back somebody else's change" : "is refused");
  if (!edit || !begin(command, *edit)) return;
  if (!finishes) {
    onto.push_back(from.back().reversed());
    from.pop_back();
    expected_ = onto.back().takenFrom(expected_);
    model_.reached.emplace(word == "undo" ? "check: undo takes back the last command alone"
                                          : "check: redo takes back the last undo");
  }
  carryOut(command, *edit);
}

void User::editWithKubectl(Command& command) {
  for (auto [name, spec] : madeBySet(specsOf(command.client.profiles.all()))) {
    if (dice_.oneIn(2)) continue;
    spec.unset.erase("limits.pids");
    spec.fields["limits.pids"] = api::Quantity::ofUnits(10'000 + ++model_.serial);
    model_.tell(fmt::format("kubectl gives profile {} {}", name, spec.text()));
    model_.storeProfile(name, spec);
    expected_[name] = spec;
  }
}

bool User::begin(Command& command, const plan::Edit& edit) {
  // A real command finishes that deletion first, and plans again.
  if (!command.transaction.deletionsInTheWay(edit).empty()) return false;
  const controller::Preview preview =
      controller::previewOf(edit, command.transaction.state(), command.environment, command.process, {command.force});
  if (const auto obstacles = preview.obstacles(edit.stopsFor); !obstacles.empty()) {
    model_.tell("  it is refused: " + obstacles.front());
    return false;
  }
  const Result<> begun = command.transaction.begin(edit, preview, command.force);
  require(begun.has_value(), "the command cannot begin: {}", begun ? "" : begun.error().message);
  return true;
}

void User::carryOut(Command& command, const plan::Edit& edit) {
  const bool followsKilled = !std::exchange(killed_, edit.command).empty();
  const auto meanwhile = [&] {
    for (auto& [name, machine] : model_.machines) machine.restoredByHand = false;
    if (dice_.oneIn(3)) simulation_.work(4, false);
    if (dice_.oneIn(12) || !model_.apiServerAnswers()) throw Crash();
  };
  try {
    meanwhile();
    command.calls.afterWrite = meanwhile;
    const Result<> written = command.transaction.write();
    require(written.has_value(), "the command fails: {}", written ? "" : written.error().message);
    for (int polls = command.force ? 3 : 0; polls > 0; --polls) {
      simulation_.work(4, true);
      command.client.deliver(dice_, true);
      command.transaction.push();
    }
    command.transaction.liftForce(command.client.bindings);
    command.calls.afterWrite = [] {};
    if (!command.transaction.finish()) throw Crash();
  } catch (const Crash&) {
    model_.tell("  the command is killed");
    model_.reached.emplace("fault: a command is killed");
    return;
  }
  killed_.clear();
  if (followsKilled) model_.reached.emplace("check: an interrupted command is finished");
  const Step wrong = Step::between(expected_, madeBySet(specsOf(Bystander(model_).client.profiles.all())));
  require(wrong.names.empty(), "{} leaves profile {} wrong", edit.command,
          wrong.names.empty() ? "" : *wrong.names.begin());
}

}  // namespace nodefit::sim
