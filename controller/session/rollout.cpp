#include "session/rollout.h"

#include "change/room.h"
#include "output/preview_table.h"

namespace nodefit::commands {
namespace {

using Stage = plan::NodeProgress::Stage;

constexpr Duration kReadBackPeriod = std::chrono::seconds(1);

api::Condition conditionOf(const api::Profile& profile) {
  if (profile.conditions.observedGeneration == profile.meta.generation) return profile.conditions.ready;
  return {api::Reason::Progressing, "no operator has looked at it yet"};
}

/// A node that the command is not about need only have been reported on.
bool hasComeToRest(const controller::NodePreview& node, api::Reason reason) {
  const bool isRetried = api::isFault(reason) && !api::isStalled(reason);
  const bool mustGo = node.desired.restores() && !api::isReady(reason) && !api::isPaused(reason);
  return !api::isInProgress(reason) && !(node.isConcerned && (isRetried || mustGo));
}

/// `message` is the size, and then any notes. A long size is cut down to what fits a line.
void sayTick(const std::string& head, const api::Size& size, const std::string& message) {
  const std::string whole = size.text();
  const bool isTooLong = head.size() + whole.size() + 2 > kColumns && message.starts_with(whole);
  sayStep(Tone::Good, head + (isTooLong ? briefly(size) + message.substr(whole.size()) : message));
}

}  // namespace

Rollout::Rollout(controller::Manager& manager, const plan::Edit& edit, const controller::Transaction& transaction,
                 bool force)
    : manager_(manager),
      nodes_(transaction.followed()),
      force_(force),
      deletesAll_(edit.restoresOrphans),
      pools_(manager, transaction.followedPools()) {
  const plan::ClusterState after = transaction.state().after(edit.changes);
  for (const std::string& name : edit.subjects) subjects_.push_back(*after.profile(name));
  for (const plan::Change& change : edit.changes) {
    if (change.deletesProfile()) deleted_.push_back(change.name);
  }
  std::ranges::sort(deleted_);
}

Result<controller::ProfilePointer> Rollout::current(const api::Profile& stored) const {
  controller::ProfilePointer profile = manager_.profiles.find(stored.meta.name);
  if (!profile || profile->meta.deletedAt) {
    return fail(ErrorKind::Conflict, "it is being deleted; apply it again when it has gone");
  }
  if (profile->spec == stored.spec) return profile;
  return fail(ErrorKind::Conflict,
              "somebody else has replaced its spec meanwhile, with {}; apply yours again to have it",
              profile->spec.text());
}

plan::NodeProgress Rollout::progressOf(const controller::NodePreview& node) const {
  const controller::BindingPointer binding = manager_.bindings.find(node.binding);
  const auto isSettled = [this](const std::string& name) {
    const controller::ProfilePointer profile = manager_.profiles.find(name);
    return !profile || !api::isInProgress(conditionOf(*profile).reason);
  };
  return plan::progressOf(node.desired, binding.get(),
                          binding && std::ranges::all_of(binding->assignment.profiles(), isSettled));
}

bool Rollout::deletionsAreOver() const {
  return std::ranges::none_of(deleted_,
                              [this](const std::string& name) { return manager_.profiles.find(name) != nullptr; });
}

bool Rollout::isAtRest(const api::Profile& profile) {
  const auto [reason, message] = conditionOf(profile);
  if (api::isInProgress(reason)) return false;
  if (!api::isFault(reason) || api::isStalled(reason)) return true;
  if (profile.nodes.won == 0) {
    progress_.update(profile.meta.name, Tone::Waiting,
                     fmt::format("profile {}: {}: {}", profile.meta.name, api::nameOf(reason), message));
  }
  return false;
}

bool Rollout::poll(const HasReported& hasReported) {
  const PoolRollout::State pools = pools_.poll();
  // What the pool was to make room for, or to leave room to, cannot come now.
  if (pools == PoolRollout::State::Failed) return true;
  bool isFinished = deletionsAreOver() && pools == PoolRollout::State::Done;
  bool anyIsStalled = false;
  for (const api::Profile& stored : subjects_) {
    const Result<controller::ProfilePointer> profile = current(stored);
    if (!profile) return true;
    isFinished &= isAtRest(**profile);
    anyIsStalled |= api::isStalled(conditionOf(**profile).reason);
  }
  bool anyIsHeld = false;
  for (const controller::NodePreview& node : nodes_) {
    const bool isFresh = hasReported(node.binding);
    const plan::NodeProgress progress = progressOf(node);
    report(node, progress, isFresh ? Age::Fresh : Age::Unknown);
    const api::Reason reason = progress.condition.reason;
    anyIsStalled |= api::isStalled(reason);
    anyIsHeld |= progress.stage == Stage::Held && node.isConcerned;
    // What a stalled profile says of one node is no reason to wait for another that is retried.
    const bool isOvertaken = anyIsStalled && api::isFault(reason) && !node.desired.restores();
    isFinished &= progress.stage != Stage::Restored || !node.isConcerned || restored_.contains(node.binding);
    isFinished &= progress.stage == Stage::Held || hasComeToRest(node, reason) || isOvertaken;
  }
  return isFinished && (!anyIsHeld || anyIsStalled);
}

void Rollout::report(const controller::NodePreview& node, const plan::NodeProgress& progress, Age age) {
  if (!node.isConcerned) return;
  if (progress.stage == Stage::Restored && !restored_.contains(node.binding)) {
    if (trySayRestored(*node.desired.existing, age)) restored_.insert(node.binding);
  }
  const controller::BindingPointer binding = manager_.bindings.find(node.binding);
  if (!binding || progress.stage == Stage::Restored) return;
  if (node.desired.restores()) noteCaveat(*binding);
  if (progress.stage != Stage::Assigned || (force_ && plan::awaitsForce(node.desired, *binding))) return;
  // The fault of an earlier attempt stays in the status until this one has ended.
  const controller::BindingPointer& before = node.desired.existing;
  const bool mayBeEarlier = age == Age::Unknown && before && before->currentCondition() == progress.condition;
  Duration patience = api::isTransient(progress.condition.reason) ? kNoticeable : Duration();
  if (mayBeEarlier) patience = std::chrono::minutes(1);
  progress_.update(*binding, age == Age::Final ? Duration() : patience);
}

plan::RestoreFault Rollout::faultAfterRestore(const api::Binding& binding) const {
  const bool wasSynced = !binding.originals.empty() && binding.originals.back().kubeletSynced;
  const auto container = wasSynced ? manager_.engines.find(binding.originals.back()).value_or(nullptr) : nullptr;
  if (!container) return {};
  const auto cluster = manager_.clusters.resolve(binding.assignment);
  return controller::observeRestored(*container, cluster ? (*cluster)->node(binding.assignment.nodeName) : nullptr);
}

/// Returns false, and gives no verdict, while the node has a fault that may yet pass.
bool Rollout::trySayRestored(const api::Binding& binding, Age age) {
  const std::string& node = binding.assignment.nodeName;
  if (caveats_.contains(binding.meta.name)) {
    sayStep(Tone::Waiting, node + ": " + caveats_.at(binding.meta.name));
    return true;
  }
  const Time now = Clock::now();
  ReadBack& readBack = readBacks_.try_emplace(binding.meta.name, now, now).first->second;
  if (age != Age::Final && now < readBack.nextAt) return false;
  const auto [fault, mayPass] = faultAfterRestore(binding);
  if (mayPass && age != Age::Final && now - readBack.firstAt < plan::kGraceOfANewKubelet) {
    readBack.nextAt = Clock::now() + kReadBackPeriod;
    progress_.update(node, Tone::Waiting, node + ": waiting for its kubelet to report");
    return false;
  }
  if (!fault.empty()) ++faultyRestores_;
  sayStep(fault.empty() ? Tone::Good : Tone::Bad,
          node + (fault.empty() ? ": restored" : ": its limits are lifted, but " + fault));
  return true;
}

/// Remembers why a restore of this node, if it ended now, would not be a whole one.
void Rollout::noteCaveat(const api::Binding& binding) {
  caveats_.erase(binding.meta.name);
  if (binding.conditions.ready.reason == api::Reason::ManagedElsewhere) {
    caveats_[binding.meta.name] = "left to the management cluster that has marked it";
  } else if (!manager_.clusters.resolve(binding.assignment)) {
    caveats_[binding.meta.name] =
        "the container is restored, but " + plan::leftMarkedAdvice(binding.assignment.nodeName);
  }
}

std::vector<std::string> Rollout::bindingNames() const {
  std::vector<std::string> names;
  for (const controller::NodePreview& node : nodes_) {
    if (manager_.bindings.find(node.binding)) names.push_back(node.binding);
  }
  return names;
}

void Rollout::sayNodes() {
  for (const controller::NodePreview& node : nodes_) report(node, progressOf(node), Age::Final);
  std::vector<std::string> rooms;
  for (const controller::NodePreview& node : nodes_) {
    const auto [stage, condition] = progressOf(node);
    const controller::BindingPointer binding = manager_.bindings.find(node.binding);
    if (!binding || !node.isConcerned || stage != Stage::Assigned || !api::isReady(condition.reason)) continue;
    const api::Assignment& assignment = binding->assignment;
    const bool isHandedOver =
        node.desired.existing && std::ranges::count(deleted_, node.desired.existing->assignment.profile) > 0;
    if (isHandedOver && assignment.profile.empty() && assignment.orphaned.empty()) {
      sayStep(Tone::Good, assignment.nodeName + ": left as it is (deletionPolicy: Orphan)");
      continue;
    }
    const bool namesProfile = isHandedOver && !assignment.profile.empty();
    const std::string handed = namesProfile ? fmt::format("handed to profile {}: ", assignment.profile) : "";
    sayTick(fmt::format("{}: {}", assignment.nodeName, handed), assignment.size, condition.message);
    const auto cluster = manager_.clusters.resolve(assignment);
    const controller::NodePointer shown = cluster ? (*cluster)->node(assignment.nodeName) : nullptr;
    if (!shown || assignment.size.advertisesMoreMemory()) continue;
    const std::string room =
        roomText(controller::roomOn(**cluster, shown->name, shown->state.resources, assignment.size));
    if (!room.empty()) rooms.push_back(fmt::format("Left for more pods on {}: {}.", shown->name, room));
  }
  for (const std::string& room : rooms) say(room);
  sayCommitments();
}

/// Also of the workers that the command has made.
void Rollout::sayCommitments() const {
  for (const controller::BindingPointer& binding : manager_.bindings.all()) {
    const api::Assignment& assignment = binding->assignment;
    const auto givesItsSize = [&](const api::Profile& one) { return assignment.profiles().contains(one.meta.name); };
    const auto cluster = manager_.clusters.resolve(assignment);
    if (!cluster || std::ranges::none_of(subjects_, givesItsSize)) continue;
    if (const auto commitment = controller::commitmentOn(**cluster, assignment.nodeName, assignment.size)) {
      sayCommitment(assignment.nodeName, *commitment);
    }
  }
}

void Rollout::concludeProfile(const api::Profile& stored, std::vector<std::string>& failures) const {
  const std::string& name = stored.meta.name;
  const Result<controller::ProfilePointer> profile = current(stored);
  if (!profile) {
    failures.push_back(fmt::format("profile {} is not ready: {}", name, profile.error().message));
    return;
  }
  const auto [reason, message] = conditionOf(**profile);
  if (reason == api::Reason::Stopped) {
    say(fmt::format("Profile {} is stored: {}.", name, message));
  } else if (reason != api::Reason::Superseded) {
    if (api::isReady(reason) || api::isPaused(reason)) {
      const char* ifPaused = stored.spec.suspend ? "suspended" : "stored";
      say(fmt::format("Profile {} is {}: {}.", name, api::isReady(reason) ? "ready" : ifPaused, message));
    } else {
      failures.push_back(fmt::format("profile {} is not ready: {}: {}", name, api::nameOf(reason), message));
    }
  } else if (api::totalOf(stored.spec.fields).isCeiling) {
    say(fmt::format("Profile {} keeps its total as a ceiling; each node has a size of its own.", name));
  } else if (plan::makerOf(stored).empty()) {
    say(fmt::format("Profile {} has no effect: {}. Delete that, or raise this one's priority.", name, message));
  }
}

std::vector<std::string> Rollout::conclude() const {
  std::vector<std::string> failures = pools_.conclude();
  if (!failures.empty()) return failures;
  const auto isSized = [this](const api::Profile& stored) {
    const Result<controller::ProfilePointer> profile = current(stored);
    return profile && conditionOf(**profile).reason == api::Reason::Sized;
  };
  const std::size_t sized = std::ranges::count_if(subjects_, isSized);
  if (sized > 1) say(fmt::format("{} are ready.", counted(sized, "profile")));
  for (const api::Profile& stored : subjects_) {
    if (sized == 1 || !isSized(stored)) concludeProfile(stored, failures);
  }
  const bool profilesTell = !failures.empty();
  std::size_t unrestored = 0;
  for (const controller::NodePreview& node : nodes_) {
    const auto [reason, message] = progressOf(node).condition;
    if (!node.isConcerned || api::isReady(reason) || api::isPaused(reason)) continue;
    if (node.desired.restores()) {
      ++unrestored;
    } else if (!profilesTell) {
      failures.push_back(fmt::format("node {} is not ready: {}: {}", node.desired.assignment.nodeName,
                                     api::nameOf(reason), message.empty() ? "its change has not finished" : message));
    }
  }
  if (unrestored > 0) {
    failures.push_back(
        fmt::format("{} not restored; remove the cause above, and run this again", counted(unrestored, "node")));
  } else if (!deletionsAreOver()) {
    failures.emplace_back("a profile is still being deleted; look for other finalizers in `kubectl get nrp`");
  } else if (!deleted_.empty() || deletesAll_) {
    say(wrapped(fmt::format("Deleted {}{}{}.", counted(deleted_.size(), "profile"), deleted_.empty() ? "" : ": ",
                            join(deleted_, ", "))));
  }
  if (faultyRestores_ > 0) {
    failures.push_back(fmt::format("{} not yet as it was found; see above", counted(faultyRestores_, "node")));
  }
  return failures;
}

}  // namespace nodefit::commands
