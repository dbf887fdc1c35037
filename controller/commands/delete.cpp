#include <set>

#include "commands/one_shot.h"
#include "commands/profile_files.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

/// Follows the profiles that were deleted, and the nodes that they had.
class Teardown {
 public:
  Teardown(controller::World& world, std::set<std::string> profiles) : world_(world), profiles_(std::move(profiles)) {}

  /// Prints what is new, and says whether all of it has gone.
  bool poll() {
    for (const auto& binding : world_.bindings.all()) {
      if (profiles_.contains(binding->assignment.profile)) waiting_.emplace(binding->meta.name, binding);
    }
    std::erase_if(waiting_, [this](const auto& entry) { return isSettled(*entry.second); });
    return waiting_.empty() && std::ranges::none_of(profiles_, [this](const std::string& name) {
             return world_.profiles.find(name) != nullptr;
           });
  }

  [[nodiscard]] std::size_t nodesLeft() const { return waiting_.size(); }

 private:
  bool isSettled(const api::Binding& before) {
    const auto now = world_.bindings.find(before.meta.name);
    const std::string& node = before.assignment.nodeName;
    if (!now || now->meta.uid != before.meta.uid) {
      const auto caveat = caveats_.find(before.meta.name);
      const bool whole = caveat == caveats_.end();
      sayStep(whole ? Tone::Good : Tone::Waiting, node + ": " + (whole ? "restored" : caveat->second));
    } else if (profiles_.contains(now->assignment.profile)) {
      if (now->meta.deletedAt) progress_.update(*now);
      noteCaveat(*now);
      return false;
    } else if (now->assignment.profile.empty()) {
      sayStep(Tone::Good, fmt::format("{}: left as it is (deletionPolicy: Orphan)", node));
    } else if (now->currentVerdict().reason == api::Reason::Progressing) {
      return false;
    } else {
      sayStep(
          toneOf(now->currentVerdict().reason),
          fmt::format("{}: handed to profile {}: {}", node, now->assignment.profile, now->currentVerdict().message));
    }
    return true;
  }

  /// Remembers why a restore of this node, if it ended now, would not be a whole one.
  void noteCaveat(const api::Binding& binding) {
    caveats_.erase(binding.meta.name);
    if (binding.conditions.verdict.reason == api::Reason::ManagedElsewhere) {
      caveats_[binding.meta.name] = "left to the management cluster that has marked it";
    } else if (!world_.clusters.resolve(binding.assignment)) {
      caveats_[binding.meta.name] = fmt::format(
          "the container is restored, but its cluster is out of reach; if that returns, run `kubectl annotate node {} "
          "{}-` there",
          binding.assignment.nodeName, api::kMarkAnnotation);
    }
  }

  controller::World& world_;
  std::set<std::string> profiles_;
  std::map<std::string, std::string> caveats_;
  std::map<std::string, std::shared_ptr<const api::Binding>> waiting_;
  Progress progress_;
};

Result<std::set<std::string>> namesToDelete(const Options& options, const controller::World& world) {
  std::set<std::string> names(options.names.begin(), options.names.end());
  if (!options.files.empty()) {
    for (const ProfileFile& file : TRY(readProfileFiles(options.files, options.recursive))) {
      names.insert(file.profile.meta.name);
    }
  }
  for (const std::string& name : names) {
    if (!world.profiles.find(name)) {
      return fail(ErrorKind::NotFound, "there is no profile {}; see `kubectl get nrp`", quote(name));
    }
  }
  if (!options.all) return names;
  for (const auto& profile : world.profiles.all()) names.insert(profile->meta.name);
  for (const auto& binding : world.bindings.all()) names.insert(binding->assignment.profile);
  names.insert("");  // The orphans.
  return names;
}

Result<> deleteObject(kube::Client& client, const kube::Collection& collection, const api::Meta& meta) {
  const Result<Value> deleted = client.remove(collection.item(meta.name), meta.uid);
  if (!failedWith(deleted, ErrorKind::NotFound)) TRY(deleted);
  return {};
}

}  // namespace

Result<> remove(const Options& options, const std::stop_token& stop) {
  const auto world = TRY(controller::World::connect(options.target, stop));
  TRY(requireWorker(*world, stop));
  TRY(world->fill(TRY(controller::crdsAreServed(world->client)), stop));
  const std::set<std::string> names = TRY(namesToDelete(options, *world));
  Teardown teardown(*world, names);
  teardown.poll();
  std::size_t count = 0;
  for (const auto& profile : world->profiles.all()) {
    if (!names.contains(profile->meta.name)) continue;
    TRY(deleteObject(world->client, controller::kProfiles, profile->meta));
    ++count;
  }
  const auto poll = [&] {
    for (const auto& binding : world->bindings.all()) {
      if (!options.all || !binding->assignment.profile.empty() || binding->meta.deletedAt) continue;
      std::ignore = deleteObject(world->client, controller::kBindings, binding->meta);  // The next poll tries again.
    }
    return teardown.poll();
  };
  if (!TRY(reconcileUntil(*world, options, stop, poll))) {
    return fail(ErrorKind::Failed,
                "gave up after {} s with {} not restored; remove the cause above, and run this again",
                options.timeoutSeconds, counted(teardown.nodesLeft(), "node"));
  }
  say(fmt::format("Deleted {}.", counted(count, "profile")));
  return {};
}

}  // namespace nodefit::commands
