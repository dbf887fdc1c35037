#include "commands/rollout.h"

#include "commands/preview.h"

namespace nodefit::commands {
namespace {

api::Condition conditionOf(const api::Profile& profile) {
  if (profile.conditions.observedGeneration == profile.meta.generation) return profile.conditions.ready;
  return {api::Reason::Progressing, "no operator has looked at it yet"};
}

}  // namespace

void Rollout::add(controller::ProfilePointer stored) {
  const auto earlier = std::ranges::find(stored_, stored->meta.name, [](const auto& one) { return one->meta.name; });
  (earlier == stored_.end() ? stored_.emplace_back() : *earlier) = std::move(stored);
}

void Rollout::alsoFollow(const plan::Decision& decision, const std::set<std::string>& deleted) {
  for (const auto& [name, desired] : decision.bindings) {
    if (!desired.existing || desired.release || desired.empties) continue;
    const api::Assignment& before = desired.existing->assignment;
    const bool isHandedOver = deleted.contains(before.profile) && !desired.assignment.profile.empty();
    if (isHandedOver) handedOver_.insert(name);
    if (isHandedOver || desired.finalSize.value_or(desired.assignment.size) != before.size) others_[name] = before;
  }
}

api::Condition Rollout::conditionOfOther(const std::string& name) const {
  const controller::BindingPointer binding = manager_.bindings.find(name);
  if (!binding) return {api::Reason::Sized, ""};
  const controller::ProfilePointer profile = manager_.profiles.find(binding->assignment.profile);
  const bool isAssigned = binding->assignment != others_.at(name);
  // Its profile knows whether the node still waits for its share.
  const bool isSettled = !profile || !api::isInProgress(conditionOf(*profile).reason);
  const bool isHeldUp = profile && api::isFault(conditionOf(*profile).reason);
  return (isAssigned && isSettled) || isHeldUp ? binding->currentCondition() : api::Condition{};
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

plan::Snapshot<api::Binding> Rollout::bindingsOf(const api::Profile& profile) const {
  plan::Snapshot<api::Binding> bindings = manager_.bindings.all();
  std::erase_if(bindings, [&](const auto& binding) { return binding->assignment.profile != profile.meta.name; });
  return bindings;
}

bool Rollout::isAtRest(const api::Profile& profile) {
  const auto [reason, message] = conditionOf(profile);
  if (profile.conditions.observedGeneration != profile.meta.generation) return false;
  const plan::Snapshot<api::Binding> bindings = bindingsOf(profile);
  bool nodesAgree = true;
  for (const auto& binding : bindings) {
    progress_.update(*binding);
    const api::Reason own = binding->currentCondition().reason;
    nodesAgree &= api::isReady(reason) ? api::isReady(own) : !api::isInProgress(own);
  }
  const bool matchesNothing = reason == api::Reason::NoMatchingNodes;
  if (api::isReady(reason) || api::isStalled(reason) || api::isPaused(reason) || matchesNothing) return nodesAgree;
  if (bindings.empty() && !api::isInProgress(reason)) {
    progress_.update(profile.meta.name, Tone::Waiting,
                     fmt::format("profile {}: {}: {}", profile.meta.name, api::nameOf(reason), message));
  }
  return false;
}

bool Rollout::poll() {
  bool finished = true;
  for (const auto& stored : stored_) {
    if (const auto profile = current(*stored)) finished &= isAtRest(**profile);
  }
  for (const auto& [name, before] : others_) {
    // Until it is assigned anew, its condition is of the size that it had before this command.
    const controller::BindingPointer binding = manager_.bindings.find(name);
    if (binding && binding->assignment != before) progress_.update(*binding);
    finished &= !api::isInProgress(conditionOfOther(name).reason);
  }
  return finished;
}

std::vector<std::string> Rollout::bindingNames() const {
  std::set<std::string> names;
  for (const auto& stored : stored_) {
    if (!current(*stored)) continue;
    for (const auto& binding : bindingsOf(*stored)) names.insert(binding->meta.name);
  }
  for (const auto& [name, before] : others_) {
    if (manager_.bindings.find(name)) names.insert(name);
  }
  return {names.begin(), names.end()};
}

void Rollout::sayNodes() const {
  std::vector<std::string> rooms;
  for (const std::string& name : bindingNames()) {
    const auto binding = manager_.bindings.find(name);
    if (!binding || !api::isReady(binding->currentCondition().reason)) continue;
    const std::string handed =
        handedOver_.contains(name) ? fmt::format("handed to profile {}: ", binding->assignment.profile) : "";
    sayStep(Tone::Good,
            fmt::format("{}: {}{}", binding->assignment.nodeName, handed, binding->currentCondition().message));
    const auto cluster = manager_.clusters.resolve(binding->assignment);
    const auto node = cluster ? (*cluster)->node(binding->assignment.nodeName) : nullptr;
    if (!node) continue;
    const std::string room = roomText(roomOn(**cluster, node->name, node->state.figures, binding->assignment.size));
    if (!room.empty()) rooms.push_back(fmt::format("Left for more pods on {}: {}.", node->name, room));
  }
  for (const std::string& room : rooms) say(room);
}

std::vector<std::string> Rollout::conclude() const {
  std::vector<std::string> failures;
  for (const auto& stored : stored_) {
    const std::string& name = stored->meta.name;
    const Result<controller::ProfilePointer> profile = current(*stored);
    if (!profile) {
      failures.push_back(fmt::format("profile {} is not ready: {}", name, profile.error().message));
      continue;
    }
    const auto [reason, message] = conditionOf(**profile);
    if (reason == api::Reason::Superseded && (*profile)->spec.total.isCeiling) {
      say(fmt::format("Profile {} keeps its total as a ceiling; each node has a size of its own.", name));
    } else if (reason == api::Reason::Superseded) {
      say(fmt::format("Profile {} has no effect: {}. Delete that, or raise this one's priority.", name, message));
    } else if (api::isReady(reason) || api::isPaused(reason)) {
      say(fmt::format("Profile {} is {}: {}.", name, api::isReady(reason) ? "ready" : "suspended", message));
    } else {
      failures.push_back(fmt::format("profile {} is not ready: {}: {}", name, api::nameOf(reason), message));
    }
  }
  for (const auto& [name, before] : failures.empty() ? others_ : std::map<std::string, api::Assignment>()) {
    const auto [reason, message] = conditionOfOther(name);
    if (!api::isReady(reason)) {
      failures.push_back(fmt::format("node {} is not ready: {}: {}", before.nodeName, api::nameOf(reason), message));
    }
  }
  return failures;
}

}  // namespace nodefit::commands
