#include "commands/teardown.h"

#include "operator/resources.h"
#include "reconcile/observer.h"

namespace nodefit::commands {

Result<> Teardown::start() {
  if (profiles_.contains("")) TRY(bindMarkedNodes());
  poll();
  for (const auto& profile : manager_.profiles.all()) {
    if (!profiles_.contains(profile->meta.name)) continue;
    const Result<Value> reply =
        manager_.client.remove(controller::kProfiles.item(profile->meta.name), profile->meta.uid);
    deleted_.push_back(profile->meta.name);
    if (failedWith(reply, ErrorKind::NotFound)) continue;
    // The reconcilers must not begin from the profile as it was. One with no finalizer has gone already.
    if (TRY(reply)["kind"].text() == api::kProfileKind) TRY(manager_.profiles.remember(reply));
  }
  return {};
}

/// A Node that still has our mark after its binding was forced away is restored like any orphan.
Result<> Teardown::bindMarkedNodes() {
  for (const auto& node : manager_.clusters.own().nodes()) {
    const std::string name = api::bindingName(manager_.owner, node->name);
    if (api::ownerOfMark(node->state.mark) != manager_.owner || manager_.bindings.find(name)) continue;
    const Result<> created = manager_.store.create(name, {.clusterId = manager_.owner, .nodeName = node->name});
    if (!failedWith(created, ErrorKind::Conflict)) TRY(created);
  }
  return {};
}

bool Teardown::poll() {
  for (const auto& binding : manager_.bindings.all()) {
    if (!profiles_.contains(binding->assignment.profile)) continue;
    waiting_.emplace(binding->meta.name, binding);
    const bool isOrphan = binding->assignment.profile.empty() && !binding->meta.deletedAt;
    if (isOrphan) std::ignore = manager_.store.remove(*binding);  // The next poll tries again.
  }
  std::erase_if(waiting_, [this](const auto& entry) { return isSettled(*entry.second); });
  const auto isStored = [this](const std::string& name) { return manager_.profiles.find(name) != nullptr; };
  finished_ = waiting_.empty() && std::ranges::none_of(profiles_, isStored);
  return finished_;
}

std::vector<std::string> Teardown::conclude() const {
  if (finished_) {
    if (!profiles_.empty()) {
      say(fmt::format("Deleted {}{}{}.", counted(deleted_.size(), "profile"), deleted_.empty() ? "" : ": ",
                      join(deleted_, ", ")));
    }
    if (faults_ > 0) return {fmt::format("{} not yet as it was found; see above", counted(faults_, "node"))};
    return {};
  }
  if (waiting_.empty()) return {"a profile is still being deleted; look for other finalizers in `kubectl get nrp`"};
  return {fmt::format("{} not restored; remove the cause above, and run this again", counted(waiting_.size(), "node"))};
}

bool Teardown::isSettled(const api::Binding& before) {
  const auto now = manager_.bindings.find(before.meta.name);
  const std::string& node = before.assignment.nodeName;
  if (!now || now->meta.uid != before.meta.uid) {
    sayRestored(before);
    return true;
  }
  const api::Reason reason = now->currentCondition().reason;
  if (profiles_.contains(now->assignment.profile)) {
    const bool restores = now->meta.deletedAt || now->assignment.size == api::Size{};
    if (restores && !api::isReady(reason)) progress_.update(*now);
    noteCaveat(*now);
    return false;
  }
  if (now->assignment.profile.empty()) {
    sayStep(Tone::Good, fmt::format("{}: left as it is (deletionPolicy: Orphan)", node));
    return true;
  }
  // The rollout follows a node that another profile has taken over.
  return true;
}

void Teardown::sayRestored(const api::Binding& binding) {
  const std::string& node = binding.assignment.nodeName;
  if (caveats_.contains(binding.meta.name)) {
    sayStep(Tone::Waiting, node + ": " + caveats_.at(binding.meta.name));
    return;
  }
  const bool wasSynced = !binding.originals.empty() && binding.originals.back().kubeletSynced;
  const auto container = wasSynced ? manager_.engines.find(binding.originals.back()).value_or(nullptr) : nullptr;
  const std::string fault = container ? controller::observeRestored(*container) : "";
  if (!fault.empty()) ++faults_;
  sayStep(fault.empty() ? Tone::Good : Tone::Bad,
          node + (fault.empty() ? ": restored" : ": its limits are lifted, but " + fault));
}

/// Remembers why a restore of this node, if it ended now, would not be a whole one.
void Teardown::noteCaveat(const api::Binding& binding) {
  caveats_.erase(binding.meta.name);
  if (binding.conditions.ready.reason == api::Reason::ManagedElsewhere) {
    caveats_[binding.meta.name] = "left to the management cluster that has marked it";
  } else if (!manager_.clusters.resolve(binding.assignment)) {
    caveats_[binding.meta.name] =
        "the container is restored, but " + plan::leftMarkedAdvice(binding.assignment.nodeName);
  }
}

}  // namespace nodefit::commands
