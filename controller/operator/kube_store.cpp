#include "operator/kube_store.h"

#include <nlohmann/json.hpp>

#include "operator/resources.h"

namespace nodefit::controller {
namespace {

template <class T>
Result<std::shared_ptr<const T>> rememberIn(kube::Cache<T>& cache, const Result<Value>& reply) {
  if (failedWith(reply, ErrorKind::NotFound)) return fail(ErrorKind::Conflict, "{}", reply.error().message);
  return cache.remember(reply);
}

}  // namespace

// A list of one, since the operator's role has no `get` on bindings.
Result<> KubeStore::refreshBinding(const std::string& name) {
  TRY(client_.list({kBindings.path, "metadata.name=" + name}, [this](const Value& stored) -> Result<> {
    TRY(bindings_.remember(stored));
    return {};
  }));
  return {};
}

Result<> KubeStore::create(const std::string& name, const api::Assignment& assignment) {
  TRY(bindings_.remember(client_.create(kBindings, {{"apiVersion", api::kApiVersion},
                                                    {"kind", kBindingKind},
                                                    {"metadata", {{"name", name}, {"finalizers", {api::kFinalizer}}}},
                                                    {"spec", api::encodeAssignment(assignment)}})));
  return {};
}

// An assignment and a status are each written whole. A patch of the difference from a stale copy would mix two sizes.
Result<> KubeStore::assign(const api::Binding& binding, const api::Assignment& assignment) {
  Json fields;
  for (const char* optional : {"profile", "engineID", "suspend", "refusal", "kubeConfig"}) {
    fields[fmt::format("/spec/{}", optional)] = nullptr;
  }
  for (const auto& [key, value] : Value(api::encodeAssignment(assignment)).members()) {
    fields["/spec/" + key] = value.json();
  }
  TRY(rememberIn(bindings_, client_.setFields(kBindings.item(binding.meta.name), binding.meta.uid, fields)));
  return {};
}

Result<> KubeStore::writeStatus(const api::Binding& binding, const api::BindingStatus& status,
                                const api::Condition& condition) {
  const api::Meta& meta = binding.meta;
  Json json = api::encodeConditions(binding.conditions, meta.generation, condition, std::chrono::system_clock::now());
  json.update(api::encodeStatus(status));
  TRY(rememberIn(bindings_, client_.setFields(kBindings.item(meta.name, "status"), meta.uid, {{"/status", json}})));
  return {};
}

Result<> KubeStore::writeStatus(const api::Profile& profile, const plan::Summary& summary) {
  const api::Meta& meta = profile.meta;
  const api::NodeCounts& nodes = summary.nodes;
  Json json =
      api::encodeConditions(profile.conditions, meta.generation, summary.condition, std::chrono::system_clock::now());
  json.update({{"matchedNodes", nodes.matched}, {"wonNodes", nodes.won}, {"readyNodes", nodes.ready}});
  TRY(rememberIn(profiles_, client_.setFields(kProfiles.item(meta.name, "status"), meta.uid, {{"/status", json}})));
  return {};
}

Result<> KubeStore::remove(const api::Binding& binding) {
  const Result<Value> deleted = client_.remove(kBindings.item(binding.meta.name), binding.meta.uid);
  if (!failedWith(deleted, ErrorKind::NotFound)) TRY(bindings_.remember(deleted));
  return {};
}

Result<ProfilePointer> KubeStore::setFinalizer(const api::Profile& profile, bool present) {
  return rememberIn(profiles_,
                    client_.patch(kProfiles.item(profile.meta.name), api::finalizerPatch(profile.meta, present)));
}

Result<BindingPointer> KubeStore::setFinalizer(const api::Binding& binding, bool present) {
  return rememberIn(bindings_,
                    client_.patch(kBindings.item(binding.meta.name), api::finalizerPatch(binding.meta, present)));
}

Result<BindingPointer> KubeStore::writeOriginals(const api::Binding& binding,
                                                 const std::vector<api::Originals>& originals) {
  Json list = Json::array();
  for (const api::Originals& entry : originals) list.push_back(api::encodeOriginals(entry));
  // Nobody else writes a binding, and tracking who owns its fields is much of what each write costs the API server.
  const Json untracked = Json::array({Json::object()});
  const Json patch{{"metadata", {{"resourceVersion", binding.meta.resourceVersion}, {"managedFields", untracked}}},
                   {"spec", {{"originals", list}}}};
  return rememberIn(bindings_, client_.patch(kBindings.item(binding.meta.name), patch));
}

}  // namespace nodefit::controller
