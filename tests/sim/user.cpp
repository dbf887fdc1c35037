#include "user.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "commands/set_profiles.h"
#include "documents.h"
#include "reconcile/observer.h"

namespace nodefit::sim {
namespace {

void addFlag(Wish& wish, std::string_view name, const std::string& value) {
  const auto isNamed = [name](const commands::SizeFlag& flag) { return flag.name == name; };
  const auto edits = commands::readSizeFlag(*std::ranges::find_if(commands::sizeFlags(), isNamed), value);
  std::ranges::copy(edits.value(), std::back_inserter(wish.request.edits));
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

bool isBeingDeleted(const Model& model, const commands::ProfileFile& file) {
  const controller::ProfilePointer stored = model.profiles.find(file.profile.meta.name);
  return stored && stored->meta.deletedAt;
}

}  // namespace

void User::act() {
  if (!model_.apiServerAnswers() || model_.clusterIsOut) return;
  (this->*dice_.among({&User::set, &User::set, &User::set, &User::undo, &User::undo, &User::editWithKubectl}))();
}

void User::set() {
  const Wish wish = randomWish(model_, dice_);
  commands::SetContext context{.clusterId = kClusterId, .stored = documentsOf(model_)};
  for (const auto& [name, node] : model_.nodes.objects) {
    context.nodes.push_back(node);
    if (!model_.machines.at(name).syncable) context.withoutEviction.insert(name);
  }
  context.decide = [this](const std::vector<commands::ProfileFile>& files) { return decisionAfter({files}); };
  const auto files = commands::profilesFor(wish.request, context);
  model_.tell(fmt::format("nodefit set {}{}", wish.words, files ? "" : ": " + files.error().message));
  if (!files) return;
  const commands::Change change{*files};
  checkSet(model_, wish, declaredAfter({}), declaredAfter(change));
  commit(change);
}

void User::undo() {
  const Result<commands::Change> change = commands::Journal::parse(journal_).undo({}, documentsOf(model_));
  model_.tell("nodefit undo" + (change ? "" : ": " + change.error().message));
  require(change.has_value() == (!writtenByLast_.empty() && !editedSince_), "undo {}",
          change ? "takes back somebody else's change" : "is refused");
  if (!change) return;
  const auto [found, written, before] = std::tuple(foundByLast_, writtenByLast_, specsOf(model_));
  if (commit(*change)) checkUndo(model_, found, written, before);
}

void User::editWithKubectl() {
  for (auto [name, spec] : specsOf(model_)) {
    if (!name.starts_with("set-") || dice_.oneIn(2)) continue;
    spec.size.limits.pids = api::Processes{10'000 + ++model_.serial};
    model_.tell(fmt::format("kubectl gives profile {} {}", name, spec.text()));
    model_.storeProfile(name, spec);
    editedSince_ |= writtenByLast_.contains(name);
  }
}

bool User::commit(const commands::Change& change) {
  // A real command finishes that deletion first, and plans again.
  const auto awaitsDeletion = [this](const auto& file) { return isBeingDeleted(model_, file); };
  if (std::ranges::any_of(change.stored, awaitsDeletion)) return false;
  journal_ = commands::Journal::parse(journal_).after(change, documentsOf(model_)).text();
  const Specs found = specsOf(model_);
  std::set<std::string> written = change.deleted;
  for (const auto& [object, profile] : change.stored) {
    const bool isNews = !found.contains(profile.meta.name) || found.at(profile.meta.name) != profile.spec;
    if (isNews) written.insert(profile.meta.name);
  }
  if (!written.empty()) std::tie(foundByLast_, writtenByLast_, editedSince_) = std::tuple(found, written, false);

  for (const auto& [object, profile] : change.inOrderOfWriting()) {
    if (dice_.oneIn(10)) {
      model_.tell("  the command is killed");
      model_.reached.emplace("fault: a command is killed");
      return false;
    }
    for (auto& [name, machine] : model_.machines) machine.restoredByHand = false;
    model_.tell(fmt::format("  profile {} gets {}", profile.meta.name, profile.spec.text()));
    model_.storeProfile(profile.meta.name, profile.spec);
    if (dice_.oneIn(3)) simulation_.work(4, false);
  }
  for (const std::string& name : change.deleted) {
    for (auto& [machineName, machine] : model_.machines) machine.restoredByHand = false;
    if (const controller::ProfilePointer stored = model_.profiles.find(name)) markDeleted(model_.profiles, *stored);
  }
  return true;
}

plan::Decision User::decisionAfter(const commands::Change& change) const {
  Bystander command(model_);
  ApiClient client(model_, command.calls, [](const std::string& /*name*/) {});
  const controller::Environment environment{kClusterId, client, client, command.engine};
  return plan::decide(controller::observeFleet(environment, change.appliedTo(client.profiles())));
}

Declared User::declaredAfter(const commands::Change& change) const {
  Declared declared{.specs = specsOf(model_)};
  for (const auto& [object, profile] : change.stored) declared.specs[profile.meta.name] = profile.spec;
  for (const auto& [name, node] : model_.nodes.objects) declared.sizes[name] = {};
  for (const auto& [name, desired] : decisionAfter(change).bindings) {
    const api::Assignment& assignment = desired.assignment;
    if (!desired.node || assignment.refusal || assignment.suspend || !desired.awaitedBy.empty()) {
      declared.sizes.erase(assignment.nodeName);
    } else if (!desired.release && !desired.empties) {
      declared.sizes[assignment.nodeName] = desired.finalSize.value_or(assignment.size);
    }
  }
  return declared;
}

}  // namespace nodefit::sim
