#include "nodefit/plan/fleet/pool_plan.h"
#include "nodefit/plan/node/node_plan.h"

/// What the `clusterapi` provider of Cluster Autoscaler reads from a MachineSet.
namespace nodefit::plan {
namespace {

/// That of its next worker, or else of one that it has.
api::Size sizeOfWorkers(const api::Pool& pool, const Fleet& fleet, const Decision& decision) {
  std::vector<std::string> names = decision.growth.at(pool.meta.name).newWorkers;
  for (const auto& machine : fleet.machinesOf(pool)) names.push_back(machine->nodeName());
  for (const std::string& name : names) {
    if (decision.expected.contains(name)) return decision.expected.at(name).goal();
    const auto sized = decision.bindings.find(api::bindingName(fleet.ownClusterId, name));
    if (sized != decision.bindings.end()) return sized->second.goal();
  }
  return {};
}

/// What a size does not name is the host's.
api::ResourceList allocatableOfWorker(const api::Size& size, const api::Node& model, const api::Host& host) {
  api::ResourceList allocatable = allocatableFor(size, model);
  const api::Quantity hostMemory = api::inWholeKibibytes(host.memory).quantity();
  allocatable.try_emplace(std::string(api::kCpu), api::wholeCpus(host.cpuCount).quantity());
  allocatable.try_emplace(std::string(api::kMemory), hostMemory - model.hugePages());
  allocatable.try_emplace(std::string(api::kPods), api::Quantity::ofUnits(kUsualMaxPods));
  if (const auto storage = model.shown(api::NodeResource::allocatable(api::kStorage))) {
    allocatable.try_emplace(std::string(api::kStorage), *storage);
  }
  return allocatable;
}

/// The autoscaler takes these for both capacity and allocatable. They hold one extended resource, and the pool's
/// status holds them all.
StringMap templateAnnotations(const api::ResourceList& allocatable, const StringMap& labels,
                              const api::Taints& taints) {
  const StringMap names{
      {"cpu", "cpu"}, {"memory", "memory"}, {"ephemeral-storage", "ephemeral-disk"}, {"pods", "maxPods"}};
  StringMap fields;
  for (const auto& [resource, amount] : allocatable) {
    if (names.contains(resource)) {
      fields[names.at(resource)] = resource == api::kPods ? std::to_string(amount.units()) : amount.text();
    } else if (fields.try_emplace("gpu-type", resource).second) {
      fields["gpu-count"] = std::to_string(amount.units());
    }
  }
  const auto append = [&fields](const char* list, const std::string& item) {
    fields[list] += (fields[list].empty() ? "" : ",") + item;
  };
  for (const auto& [key, value] : labels) append("labels", fmt::format("{}={}", key, value));
  for (const api::Taint& taint : taints) append("taints", taint.text());

  StringMap annotations;
  for (const auto& [name, text] : fields) annotations[api::kTemplatePrefix + name] = text;
  return annotations;
}

}  // namespace

api::Pool forAutoscaler(api::Pool pool, const Fleet& fleet, const Decision& decision) {
  const api::Checked<KindCluster> cluster = kindClusterOf(fleet.ownNodes(), fleet.machines);
  const std::optional<api::ReplicaBounds> bounds = pool.spec.autoscaling;
  if (!bounds || !cluster || pool.meta.deletedAt) {
    pool.autoscalerAnnotations.clear();
    pool.status.capacity.clear();
    return pool;
  }
  if (!fleet.placementOfWorkers || !pool.problems.empty()) return pool;

  const api::Size size = sizeOfWorkers(pool, fleet, decision);
  StringMap labels = size.labels;
  labels.merge(newNodeLike(*cluster->model, pool.spec.nodeLabels).state.labels);
  pool.status.capacity = allocatableOfWorker(size, *cluster->model, fleet.placementOfWorkers->host);
  pool.autoscalerAnnotations = templateAnnotations(pool.status.capacity, labels, size.taints);

  const std::int64_t fitting =
      std::ssize(fleet.machinesOf(pool)) + std::ssize(decision.growth.at(pool.meta.name).newWorkers);
  const std::int64_t most = std::min(bounds->max, fitting);
  const std::string prefix = api::kBoundsPrefix;
  pool.autoscalerAnnotations[prefix + "min-size"] = std::to_string(std::min(bounds->min, most));
  pool.autoscalerAnnotations[prefix + "max-size"] = std::to_string(most);
  pool.spec.replicas = pool.spec.wantedReplicas();
  pool.hasSelector = true;
  return pool;
}

}  // namespace nodefit::plan
