#include "commands/commit.h"

#include <nlohmann/json.hpp>

#include "commands/profile_write.h"
#include "commands/rollout.h"
#include "commands/teardown.h"
#include "nodefit/capacity/node_status.h"

namespace nodefit::commands {
namespace {

Value storedAs(const StoredProfiles& stored, const std::string& name) {
  return stored.contains(name) ? stored.at(name) : Value();
}

/// Writes one change, and follows it.
class Commit {
 public:
  Commit(controller::Manager& manager, const PlannedChange& planned, const Options& options, std::stop_token stop)
      : manager_(manager), planned_(planned), options_(options), stop_(std::move(stop)) {}

  /// All that may be done again from the start. Fails with Conflict if the plan no longer holds.
  Result<> begin(const Found& found) {
    for (const ProfileFile& file : change_.stored) {
      TRY(writeProfile(manager_.client, file, storedAs(found.profiles, file.profile.meta.name), change_.force,
                       /*dryRun=*/true));
    }
    const StoredProfiles present = TRY(readStoredProfiles(manager_.client));
    for (const std::string& name : change_.names()) {
      const bool isAsFound = storedAs(present, name)["spec"].json() == storedAs(found.profiles, name)["spec"].json();
      if (!isAsFound) return fail(ErrorKind::Conflict, "somebody else keeps changing profile {}", name);
    }
    return writeJournal(found);
  }

  Result<> finish(const Found& found) {
    rollout_.alsoFollow(plan::decide(fleetAfter(change_, manager_, stop_)), change_.deleted);
    Result<bool> finished = writeAndWait(found);
    if (isForced_) {
      // The command's own connections have been cancelled by now.
      kube::Client client(manager_.connection, std::chrono::seconds(3));
      for (const ProfileFile& file : change_.stored) std::ignore = liftForce(client, file);
    }
    std::vector<std::string> failures = teardown_.conclude();
    std::ranges::move(rollout_.conclude(), std::back_inserter(failures));
    if (!undoWords_.empty()) say("To undo: " + commandFor(join(undoWords_, " "), options_.target));
    const bool inTime = TRY(std::move(finished));
    if (failures.empty() && inTime) return {};
    if (failures.empty()) failures.emplace_back("the nodes have not been looked at anew; see `nodefit doctor`");
    const std::string why = inTime ? "" : fmt::format("gave up after {} s; ", options_.timeoutSeconds);
    return fail(ErrorKind::Failed, "{}{}", why, join(failures, "\n"));
  }

 private:
  Result<> writeJournal(const Found& found) {
    const Journal next = found.journal.after(change_, found.profiles);
    if (!planned_.canBeUndone || next.lastCommand() == found.journal.lastCommand()) return {};
    const Result<> stored = storeJournal(manager_.client, next, found);
    if (failedWith(stored, ErrorKind::Denied) || failedWith(stored, ErrorKind::Invalid)) {
      sayStep(Tone::Waiting, "warning: this command cannot be undone: " + stored.error().message);
      return {};
    }
    TRY(stored);
    // With a few names, it stays right after later commands.
    undoWords_ = next.namesOf(next.lastCommand());
    if (undoWords_.size() > 3) undoWords_.clear();
    undoWords_.insert(undoWords_.begin(), "undo");
    return {};
  }

  Result<bool> writeAndWait(const Found& found) {
    for (const LabelEdit& edit : change_.nodeLabels) {
      const Json patch{{"metadata", {{"labels", {{edit.key, edit.after.empty() ? Json() : Json(edit.after)}}}}}};
      const Result<Value> patched = manager_.client.patch(capacity::nodeCollection().item(edit.node), patch);
      if (!failedWith(patched, ErrorKind::NotFound)) TRY(manager_.clusters.own().cache.remember(patched));
    }
    isForced_ = change_.force;
    for (const ProfileFile& file : change_.inOrderOfWriting()) {
      const Value stored = storedAs(found.profiles, file.profile.meta.name);
      rollout_.add(TRY(
          manager_.profiles.remember(writeProfile(manager_.client, file, stored, change_.force, /*dryRun=*/false))));
    }
    TRY(teardown_.start());
    const Goal goal{.poll = [this] { return poll(); },
                    .bindings = [this] { return rollout_.bindingNames(); },
                    .finish = [this] { rollout_.sayNodes(); },
                    .earlierLook = planned_.look};
    return reconcileUntil(manager_, options_, stop_, goal);
  }

  bool poll() {
    const bool tornDown = teardown_.poll();
    const bool isAtRest = rollout_.poll() && tornDown;
    if (!isAtRest || !isForced_) return isAtRest;
    for (const ProfileFile& file : change_.stored) {
      const auto lifted = manager_.profiles.remember(liftForce(manager_.client, file));
      if (!lifted) return false;
      rollout_.add(*lifted);
    }
    isForced_ = false;
    return false;
  }

  controller::Manager& manager_;
  const PlannedChange& planned_;
  const Change& change_ = planned_.change;
  const Options& options_;
  std::stop_token stop_;
  Rollout rollout_{manager_};
  Teardown teardown_{manager_, change_.deleted};
  std::vector<std::string> undoWords_;
  bool isForced_ = false;
};

/// A profile cannot be stored again, nor its nodes be sized, until a deletion that was interrupted has been finished.
std::set<std::string> deletionsInTheWay(const Change& change, const Found& found) {
  std::set<std::string> names;
  for (const ProfileFile& file : change.stored) {
    const std::string& name = file.profile.meta.name;
    if (storedAs(found.profiles, name)["metadata"]["deletionTimestamp"]) names.insert(name);
  }
  return names;
}

}  // namespace

Result<> planAndCommit(const Options& options, const Planner& planner, const std::stop_token& stop) {
  constexpr int kMostPlans = 10;
  if (!options.dryRun) TRY(sayCluster(options.target));
  for (int plans = 1;; ++plans) {
    const auto manager = TRY(connectToWrite(options, stop));
    const Found found = TRY(readFound(manager->client, stop));
    const std::optional<PlannedChange> planned = TRY(planner(*manager, found));
    if (!planned) return {};
    const PlannedChange unfinished{{.deleted = deletionsInTheWay(planned->change, found)}};
    const bool isDelayed = !unfinished.change.deleted.empty();
    if (isDelayed) say("Finishing an earlier deletion first.");
    Commit commit(*manager, isDelayed ? unfinished : *planned, options, stop);
    const Result<> begun = commit.begin(found);
    if (failedWith(begun, ErrorKind::Conflict) && plans < kMostPlans) continue;
    TRY(begun);
    TRY(commit.finish(found));
    if (!isDelayed) return {};
  }
}

}  // namespace nodefit::commands
