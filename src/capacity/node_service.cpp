#include "nodefit/capacity/node_service.h"

#include <nlohmann/json.hpp>

#include "nodefit/capacity/node_status.h"

namespace nodefit::capacity {
namespace {

/// The annotation's value says whether the taint is ours to remove.
constexpr const char* kStoppedAndTainted = "out-of-service";

/// The taints are one list, and the control plane writes to it at such moments too.
Result<> patchUntilFresh(kube::Client& client, const std::string& path, const auto& patchFor) {
  constexpr int kMostAttempts = 20;
  for (int attempt = 1;; ++attempt) {
    const Value node = TRY(client.get(path));
    Json patch = patchFor(node);
    patch["metadata"]["resourceVersion"] = node["metadata"]["resourceVersion"].text();
    const Result<Value> written = client.patch(path, patch);
    if (failedWith(written, ErrorKind::Conflict) && attempt < kMostAttempts) continue;
    TRY(written);
    return {};
  }
}

Json silentStatus(const Value& node) {
  Json conditions = Json::array();
  for (const Value& condition : node["status"]["conditions"].items()) {
    conditions.push_back(condition.json());
    if (condition["type"].text() != "Ready") continue;
    conditions.back().update({{"status", "Unknown"},
                              {"reason", "NodeStatusUnknown"},
                              {"message", "nodefit stop has cut its power."},
                              {"lastTransitionTime", formatTime(std::chrono::system_clock::now())}});
  }
  return {{"status", {{"conditions", conditions}}}};
}

}  // namespace

Result<Value> cordon(kube::Client& client, const api::Node& node) {
  return client.patch(nodeCollection().item(node.name),
                      {{"metadata", {{"uid", node.state.uid}}}, {"spec", {{"unschedulable", true}}}});
}

Result<> evict(kube::Client& client, const api::Pod& pod) {
  const auto [space, name] = cut(pod.name, '/');
  const kube::Collection pods{fmt::format("/api/v1/namespaces/{}/pods", http::escape(space))};
  const Json eviction{{"apiVersion", "policy/v1"},
                      {"kind", "Eviction"},
                      {"metadata", {{"name", name}}},
                      {"deleteOptions", {{"preconditions", {{"uid", pod.uid}}}}}};
  const Result<Value> evicted = client.post(pods.item(name, "eviction"), eviction);
  if (!failedWith(evicted, ErrorKind::NotFound) && !failedWith(evicted, ErrorKind::Conflict)) TRY(evicted);
  return {};
}

Result<std::vector<api::Volume>> readVolumes(kube::Client& client) {
  std::vector<api::Volume> volumes;
  TRY(client.list({"/api/v1/persistentvolumes"}, [&volumes](const Value& volume) -> Result<> {
    volumes.push_back(api::decodeVolume(volume));
    return {};
  }));
  return volumes;
}

Result<> markStopped(kube::Client& client, const api::Node& node) {
  if (node.state.isStopped) return {};
  const Json meta{{"uid", node.state.uid}, {"annotations", {{api::kStoppedAnnotation, "true"}}}};
  TRY(client.patch(nodeCollection().item(node.name), {{"metadata", meta}}));
  return {};
}

Result<> putOutOfService(kube::Client& client, const std::string& nodeName) {
  TRY(patchUntilFresh(client, nodeCollection().item(nodeName, "status"), silentStatus));
  return patchUntilFresh(client, nodeCollection().item(nodeName), [](const Value& node) -> Json {
    api::Taints taints = api::decodeTaints(node["spec"]["taints"]);
    if (std::ranges::count(taints, api::outOfServiceTaint().identity(), &api::Taint::identity) > 0) return {};
    taints.push_back(api::outOfServiceTaint());
    return {{"metadata", {{"annotations", {{api::kStoppedAnnotation, kStoppedAndTainted}}}}},
            {"spec", {{"taints", api::encodeTaints(taints)}}}};
  });
}

Result<> putBackInService(kube::Client& client, const std::string& nodeName) {
  return patchUntilFresh(client, nodeCollection().item(nodeName), [](const Value& node) -> Json {
    api::Taints taints = api::decodeTaints(node["spec"]["taints"]);
    if (node["metadata"]["annotations"][api::kStoppedAnnotation].text() == kStoppedAndTainted) {
      std::erase_if(taints,
                    [](const api::Taint& one) { return one.identity() == api::outOfServiceTaint().identity(); });
    }
    return {{"metadata", {{"annotations", {{api::kStoppedAnnotation, nullptr}}}}},
            {"spec", {{"taints", api::encodeTaints(taints)}}}};
  });
}

}  // namespace nodefit::capacity
