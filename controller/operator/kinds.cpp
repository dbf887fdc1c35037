#include "operator/kinds.h"

#include <nlohmann/json.hpp>

#include "operator/resources.h"

namespace nodefit::controller {
namespace {

Value finalizersOf(const api::Meta& meta) { return Value(Json{{"/metadata/finalizers", meta.finalizers}}); }

Value statusOf(const api::Conditions& conditions, const Json& rest) {
  Json status = api::encodeConditions(conditions, std::chrono::system_clock::now());
  status.update(rest);
  return Value(Json{{"/status", status}});
}

Value encodeNewProfile(const api::Profile& profile) { return profile.object; }

Value encodeProfilePart(const api::Profile& profile, Part part) {
  if (part == Part::Finalizers) return finalizersOf(profile.meta);
  if (part == Part::Status) {
    const api::NodeCounts& nodes = profile.nodes;
    return statusOf(profile.conditions,
                    {{"matchedNodes", nodes.matched}, {"wonNodes", nodes.won}, {"readyNodes", nodes.ready}});
  }
  const Value meta = profile.object["metadata"];
  return Value(Json{{"/spec", profile.object["spec"].json()},
                    {"/metadata/labels", meta["labels"].json()},
                    {"/metadata/annotations", meta["annotations"].json()}});
}

Json specOf(const api::Binding& binding) {
  Json spec = api::encodeAssignment(binding.assignment);
  // For a column of kubectl's, which cannot print a map. Nothing reads it back.
  spec["sourcesSummary"] = binding.assignment.sourcesText();
  return spec;
}

Value encodeNewBinding(const api::Binding& binding) {
  return Value(Json{{"apiVersion", api::kApiVersion},
                    {"kind", kBindingKind},
                    {"metadata", {{"name", binding.meta.name}, {"finalizers", {api::kFinalizer}}}},
                    {"spec", specOf(binding)}});
}

Value encodeBindingPart(const api::Binding& binding, Part part) {
  if (part == Part::Finalizers) return finalizersOf(binding.meta);
  if (part == Part::Status) return statusOf(binding.conditions, api::encodeStatus(binding.status));
  if (part == Part::Originals) {
    Json list = Json::array();
    for (const api::Originals& entry : binding.originals) list.push_back(api::encodeOriginals(entry));
    // Nobody else writes a binding, and tracking who owns its fields is much of what each write costs the API server.
    const Json untracked = Json::array({Json::object()});
    return Value(Json{{"/spec/originals", list}, {"/metadata/managedFields", untracked}});
  }
  Json fields;
  for (const std::string_view optional : api::kOptionalAssignmentFields) {
    fields[fmt::format("/spec/{}", optional)] = nullptr;
  }
  for (const auto& [key, value] : Value(specOf(binding)).members()) {
    fields["/spec/" + key] = value.json();
  }
  return Value(std::move(fields));
}

Value encodeNewPool(const api::Pool& pool) { return pool.object; }

Json annotationsOf(const api::Pool& pool) {
  StringMap annotations = pool.object["metadata"]["annotations"].textMap();
  std::erase_if(annotations, [](const auto& entry) { return api::isAutoscalerAnnotation(entry.first); });
  annotations.insert(pool.autoscalerAnnotations.begin(), pool.autoscalerAnnotations.end());
  return annotations;
}

Value encodePoolPart(const api::Pool& pool, Part part) {
  if (part == Part::Finalizers) return finalizersOf(pool.meta);
  if (part == Part::Status) {
    Json status{{"replicas", pool.status.replicas}, {"readyReplicas", pool.status.readyReplicas}};
    for (const auto& [resource, amount] : pool.status.capacity) status["capacity"][resource] = amount.text();
    return statusOf(pool.conditions, status);
  }
  Json fields{{"/metadata/annotations", annotationsOf(pool)}};
  if (part == Part::ForAutoscaler) {
    // The autoscaler reads the capacity of a new Node from the status of whatever this refers to.
    const Json itself{{"apiVersion", api::kApiVersion}, {"kind", api::kPoolKind}, {"name", pool.shortName()}};
    fields["/spec/template"] = {{"spec", {{"infrastructureRef", itself}}}};
    fields["/spec/selector"] = {{"matchLabels", {{api::kPoolLabel, pool.shortName()}}}};
    fields["/spec/replicas"] = pool.spec.replicas;
    return Value(std::move(fields));
  }
  const Value spec = pool.object["spec"];
  fields["/metadata/labels"] = pool.object["metadata"]["labels"].json();
  fields["/spec/autoscaling"] = spec["autoscaling"].json();
  fields["/spec/volumePolicy"] = spec["volumePolicy"].json();
  if (!pool.spec.autoscaling) fields["/spec/replicas"] = pool.spec.replicas;
  return Value(std::move(fields));
}

Value encodeMachinePart(const api::Machine& machine, Part part) {
  if (part == Part::Finalizers) return finalizersOf(machine.meta);
  if (part == Part::Progress) return statusOf(machine.conditions, api::encodeMachineStatus(machine));
  return Value(Json{{"/metadata/annotations", api::annotationsOf(machine)}});
}

plan::Journal decodeJournalMap(const Value& configMap) {
  plan::Journal journal = plan::decodeJournal(configMap["data"]["journal"].text());
  journal.meta = api::decodeMeta(configMap);
  return journal;
}

Json dataOf(const plan::Journal& journal) { return {{"journal", plan::encodeJournal(journal)}}; }

Value encodeNewJournal(const plan::Journal& journal) {
  return Value(Json{{"metadata", {{"name", journal.meta.name}}}, {"data", dataOf(journal)}});
}

Value encodeJournalPart(const plan::Journal& journal, Part /*part*/) { return Value(Json{{"/data", dataOf(journal)}}); }

}  // namespace

const Kind<api::Profile> kProfileStorage{kProfiles, api::decodeProfile, encodeNewProfile, encodeProfilePart};
const Kind<api::Binding> kBindingStorage{kBindings, api::decodeBinding, encodeNewBinding, encodeBindingPart,
                                         /*mayGet=*/false};
const Kind<api::Pool> kPoolStorage{kPools, api::decodePool, encodeNewPool, encodePoolPart};
const Kind<api::Machine> kMachineStorage{kMachines, api::decodeMachine, api::encodeMachine, encodeMachinePart};
const Kind<plan::Journal> kJournalStorage{
    {"/api/v1/namespaces/kube-system/configmaps"}, decodeJournalMap, encodeNewJournal, encodeJournalPart};

}  // namespace nodefit::controller
