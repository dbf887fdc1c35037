#include "output/mirror_table.h"

#include <nlohmann/json.hpp>

#include "nodefit/document/yaml.h"
#include "nodefit/plan/node/support.h"
#include "output/preview_table.h"
#include "output/terminal.h"

namespace nodefit::commands {

void sayWorkers(const plan::Pools& pools, const controller::Preview& preview) {
  std::vector<std::vector<std::string>> table{{"POOL", "ZONE", "NODES", "WORKER", "ADVERTISED", "REAL"}};
  for (const plan::PoolZone& zone : pools.zones) {
    for (const controller::NodePreview& node : preview.nodes) {
      const controller::NodePointer& worker = node.desired.node;
      if (!worker || !std::ranges::includes(worker->state.labels, plan::workerLabelsOf(zone))) continue;
      const api::Size size = node.desired.goal();
      api::ResourceList advertised = size.advertisedCapacity();
      std::erase_if(advertised,
                    [](const auto& entry) { return entry.first == api::kPods || entry.first == api::kStorage; });
      table.push_back({zone.pool, zone.zone.empty() ? "-" : zone.zone, std::to_string(zone.nodes), worker->name,
                       roomText(advertised), size.limits.empty() ? "-" : size.limits.text()});
    }
  }
  sayTable(table);
  for (const auto& [what, names] : pools.leftOut) {
    say(fmt::format("Left out, {}: {}.", what, join(std::vector(names.begin(), names.end()), ", ")));
  }
}

void sayKindConfig(const plan::MirrorRequest& request, int kubernetesMinor) {
  Json config{{"apiVersion", "kind.x-k8s.io/v1alpha4"}, {"kind", "Cluster"}, {"nodes", {{{"role", "control-plane"}}}}};
  for (const plan::PoolZone& zone : request.zones) {
    const Json worker{{"role", "worker"}, {"labels", plan::workerLabelsOf(zone)}};
    config["nodes"].insert(config["nodes"].end(), request.perZone, worker);
  }
  if (const std::optional<std::string> api = plan::gatedPolicyApi(kubernetesMinor)) {
    config["featureGates"]["MutatingAdmissionPolicy"] = true;
    config["runtimeConfig"][*api] = "true";
  }
  sayDocument(trim(toYaml(config)));
}

}  // namespace nodefit::commands
