#include "model_store.h"

#include "invariants.h"

namespace nodefit::sim {

using controller::Part;

void copyPart(api::Profile& stored, const api::Profile& written, Part part) {
  if (part == Part::Status) {
    stored.conditions = written.conditions;
    stored.nodes = written.nodes;
    return;
  }
  stored.meta.generation += std::exchange(stored.spec, written.spec) == written.spec ? 0 : 1;
  stored.problems = written.problems;
  stored.object = written.object;
}

void copyPart(api::Binding& stored, const api::Binding& written, Part part) {
  if (part == Part::Status) {
    stored.conditions = written.conditions;
    stored.status = written.status;
  } else if (part == Part::Originals) {
    stored.originals = written.originals;
    ++stored.meta.generation;
  } else {
    stored.meta.generation += std::exchange(stored.assignment, written.assignment) == written.assignment ? 0 : 1;
  }
}

void copyPart(plan::Journal& stored, const plan::Journal& written, Part /*part*/) {
  const api::Meta meta = stored.meta;
  stored = plan::decodeJournal(plan::encodeJournal(written));
  stored.meta = meta;
}

void copyPart(api::Pool& stored, const api::Pool& written, Part part) {
  if (part == Part::Status) {
    stored.conditions = written.conditions;
    stored.status = written.status;
    return;
  }
  api::PoolSpec spec = written.spec;
  if (part == Part::Content && spec.autoscaling) spec.replicas = stored.spec.replicas;
  stored.meta.generation += std::exchange(stored.spec, spec) == spec ? 0 : 1;
  stored.autoscalerAnnotations = written.autoscalerAnnotations;
  stored.hasSelector |= written.hasSelector;
  stored.object = written.object;
}

void copyPart(api::Machine& stored, const api::Machine& written, Part part) {
  const api::Machine before = stored;
  if (part == Part::Content) stored = written;
  const api::Machine& ofStatus = part == Part::Content ? before : written;
  stored.meta = before.meta;
  stored.status = ofStatus.status;
  stored.conditions = ofStatus.conditions;
}

std::string tellOf(const api::Pool& pool, Part part) {
  const api::Condition& ready = pool.conditions.ready;
  return part == Part::Status ? fmt::format("{}: {}", api::nameOf(ready.reason), ready.message) : pool.spec.text();
}

std::string tellOf(const api::Machine& machine, Part /*part*/) {
  const api::Condition& ready = machine.conditions.ready;
  return fmt::format("{}, {}: {}", api::nameOf(machine.status.phase), api::nameOf(ready.reason), ready.message);
}

void noteStored(Model& model, const api::Pool& pool, Part /*part*/) {
  model.reached.insert(fmt::format("reason: {}", api::nameOf(pool.conditions.ready.reason)));
}

void noteStored(Model& model, const api::Machine& machine, Part /*part*/) {
  model.reached.insert(fmt::format("reason: {}", api::nameOf(machine.conditions.ready.reason)));
}

std::string tellOf(const api::Profile& profile, Part part) {
  return part == Part::Status ? std::string(api::nameOf(profile.conditions.ready.reason)) : profile.spec.text();
}

std::string tellOf(const api::Binding& binding, Part part) {
  const api::Condition& ready = binding.conditions.ready;
  if (part == Part::Status) return fmt::format("{}: {}", api::nameOf(ready.reason), ready.message);
  if (part == Part::Originals) return "originals stored";
  const api::Assignment& assignment = binding.assignment;
  return fmt::format("assigned {} by {}{}", assignment.size.text(), quote(assignment.profile),
                     assignment.forced ? ", forced" : "");
}

std::string tellOf(const plan::Journal& journal, Part /*part*/) {
  return fmt::format("{} done, {} undone", journal.history.done.size(), journal.history.undone.size());
}

void noteStored(Model& model, const api::Profile& profile, Part part) {
  if (part == Part::Status) {
    model.reached.insert(fmt::format("reason: {}", api::nameOf(profile.conditions.ready.reason)));
  }
}

void noteStored(Model& model, const api::Binding& binding, Part part) {
  if (part == Part::Status) {
    model.reached.insert(fmt::format("reason: {}", api::nameOf(binding.conditions.ready.reason)));
    checkReportedReady(model, binding);
  } else if (part != Part::Originals) {
    const api::Assignment& assignment = binding.assignment;
    Machine& machine = model.machines.at(assignment.nodeName);
    machine.overcommitted |= assignment.shrinkPolicy == api::ShrinkPolicy::Force || assignment.forced;
    if (assignment.forced) model.reached.emplace("action: force a shrink");
    machine.overridesCpu |= assignment.size.capacity.contains(api::kCpu);
  }
}

}  // namespace nodefit::sim
