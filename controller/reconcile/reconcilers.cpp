#include "reconcile/reconcilers.h"

namespace nodefit::controller {

Reconcilers::Reconcilers(const Environment& environment, Process& process, Recorder& recorder, const Enqueue& enqueue,
                         int parallelWrites, std::size_t parallelRestarts)
    : decisions([enqueue](const std::string& name) { enqueue(kBindingLoop, name); }),
      profiles(environment, process, recorder, decisions, parallelWrites),
      bindings(environment, process, recorder, decisions, parallelRestarts),
      pools(environment, process, recorder),
      machines(environment, process, recorder) {}

void Triggers::onProfile() const {
  enqueue_(kProfileLoop, kAllObjects);
  enqueue_(kPoolLoop, kAllObjects);
}

void Triggers::onPool() const {
  onProfile();
  for (const auto& machine : machines_.all()) enqueue_(kMachineLoop, machine->meta.name);
}

void Triggers::onMachine(const api::Machine* machine) const {
  onProfile();
  if (machine != nullptr) enqueue_(kMachineLoop, machine->meta.name);
}

void Triggers::wakeMachineOf(const std::string& nodeName) const {
  for (const auto& machine : machines_.all()) {
    if (machine->nodeName() == nodeName) enqueue_(kMachineLoop, machine->meta.name);
  }
}

void Triggers::onBinding(const api::Binding* before, const api::Binding* after) const {
  onProfile();
  const api::Binding* changed = after != nullptr ? after : before;
  if (changed != nullptr && plan::needsReconcile(before, after)) enqueue_(kBindingLoop, changed->meta.name);
  if (changed != nullptr) wakeMachineOf(changed->assignment.nodeName);
}

void Triggers::onNode(const std::string& clusterId, const std::string& nodeName) const {
  onProfile();
  const std::string name = api::bindingName(clusterId, nodeName);
  if (bindings_.find(name)) enqueue_(kBindingLoop, name);
  wakeMachineOf(nodeName);
}

void Triggers::onContainer(const std::string& name, const std::string& id) const {
  for (const auto& binding : bindings_.all()) {
    const bool isItsContainer =
        binding->assignment.nodeName == name || binding->status.container == name || binding->lists(id);
    const bool lacksContainer = binding->conditions.ready.reason == api::Reason::ContainerNotFound;
    if (isItsContainer || lacksContainer) enqueue_(kBindingLoop, binding->meta.name);
  }
  onProfile();
  wakeMachineOf(name);
}

void Triggers::onAnything() const {
  for (const auto& binding : bindings_.all()) enqueue_(kBindingLoop, binding->meta.name);
  onPool();
}

}  // namespace nodefit::controller
