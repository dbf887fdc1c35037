#include "nodefit/capacity/node_status.h"

#include <nlohmann/json.hpp>

namespace nodefit::capacity {

kube::Collection nodeCollection() { return {"/api/v1/nodes"}; }

Result<Value> writeResources(kube::Client& client, const api::Node& node, const std::string& mark,
                             const api::NodeResources& resources) {
  Json patch{
      {"metadata",
       {{"uid", node.state.uid}, {"annotations", {{api::kMarkAnnotation, mark.empty() ? Json() : Json(mark)}}}}}};
  if (node.state.mark.empty()) patch["metadata"]["resourceVersion"] = node.resourceVersion;
  for (const auto& [nodeResource, amount] : resources) {
    if (nodeResource.list == api::NodeResource::List::Swap) {
      patch["status"]["nodeInfo"]["swap"] = amount ? Json{{"capacity", amount->units()}} : Json();
    } else {
      const char* list = nodeResource.list == api::NodeResource::List::Capacity ? "capacity" : "allocatable";
      patch["status"][list][nodeResource.resource] = amount ? Json(amount->text()) : Json();
    }
  }
  return client.patch(nodeCollection().item(node.name, "status"), patch);
}

Result<Value> removeUnsizedTaint(kube::Client& client, const std::string& nodeName) {
  const std::string path = nodeCollection().item(nodeName);
  const Value node = TRY(client.get(path));
  Json kept = Json::array();
  for (const Value& taint : node["spec"]["taints"].items()) {
    if (taint["key"].text() != api::kUnsizedTaint) kept.push_back(taint.json());
  }
  return client.patch(path, {{"metadata", {{"resourceVersion", node["metadata"]["resourceVersion"].text()}}},
                             {"spec", {{"taints", kept}}}});
}

Result<api::Pods> readPods(kube::Client& client, const std::string& nodeName, Phases phases, bool mayLag) {
  std::vector<std::string> terms;
  if (!nodeName.empty()) terms.push_back("spec.nodeName=" + nodeName);
  if (phases == Phases::Unfinished) terms.emplace_back("status.phase!=Succeeded,status.phase!=Failed");
  const kube::Collection onNode{"/api/v1/pods", join(terms, ","), mayLag};
  api::Pods pods;
  TRY(client.list(onNode, [&pods](const Value& pod) -> Result<> {
    pods.push_back(api::decodePod(pod));
    return {};
  }));
  return pods;
}

std::optional<api::MilliCpu> readCpuUse(kube::Client& client, const std::string& nodeName) {
  const std::string path = nodeCollection().item(nodeName, "proxy/stats/summary?only_cpu_and_memory=true");
  const Value nanoCores = client.getAny(path).value_or(Value())["node"]["cpu"]["usageNanoCores"];
  return nanoCores ? std::optional(api::MilliCpu{nanoCores.integer() / 1'000'000}) : std::nullopt;
}

}  // namespace nodefit::capacity
