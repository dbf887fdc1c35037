#include "commands/rollout.h"

#include "commands/preview.h"

namespace nodefit::commands {
namespace {

api::Condition conditionOf(const api::Profile& profile) {
  if (profile.conditions.observedGeneration == profile.meta.generation) return profile.conditions.ready;
  return {api::Reason::Progressing, "no operator has looked at it yet"};
}

}  // namespace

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
  if (api::isReady(reason) || api::isStalled(reason) || api::isPaused(reason)) return nodesAgree;
  // A node may yet join, but nobody expects one in a cluster that was made with one.
  const auto nodes = manager_.clusters.own().nodes();
  const bool hasOneNode = !profile.spec.kubeConfig && nodes.size() == 1 && nodes.front()->isControlPlane();
  if (reason == api::Reason::NoMatchingNodes && hasOneNode) return true;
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
  return finished;
}

std::vector<std::string> Rollout::bindingNames() const {
  std::vector<std::string> names;
  for (const auto& stored : stored_) {
    if (!current(*stored)) continue;
    for (const auto& binding : bindingsOf(*stored)) names.push_back(binding->meta.name);
  }
  return names;
}

void Rollout::sayRoom() const {
  for (const std::string& name : bindingNames()) {
    const auto binding = manager_.bindings.find(name);
    if (!binding || !api::isReady(binding->currentCondition().reason)) continue;
    const auto cluster = manager_.clusters.resolve(binding->assignment);
    const auto node = cluster ? (*cluster)->node(binding->assignment.nodeName) : nullptr;
    if (!node) continue;
    const std::string room = roomText(roomOn(**cluster, node->name, node->state.figures, binding->assignment.size));
    if (!room.empty()) say(fmt::format("Left for more pods on {}: {}.", node->name, room));
  }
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
    if (reason == api::Reason::Superseded) {
      say(fmt::format("Profile {} has no effect: {}. Delete that, raise this one's priority, or apply with --prune.",
                      name, message));
    } else if (api::isReady(reason) || api::isPaused(reason)) {
      say(fmt::format("Profile {} is {}: {}.", name, api::isReady(reason) ? "ready" : "suspended", message));
    } else {
      failures.push_back(fmt::format("profile {} is not ready: {}: {}", name, api::nameOf(reason), message));
    }
  }
  return failures;
}

}  // namespace nodefit::commands
