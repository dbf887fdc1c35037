#include "output/mirror_table.h"

#include <nlohmann/json.hpp>

#include "nodefit/document/yaml.h"
#include "output/terminal.h"

namespace nodefit::commands {
namespace {

/// With all the layers that its workers have.
std::optional<api::Size> sizeOfGroup(const plan::NodeGroup& group, const controller::Preview& preview) {
  const StringMap labels = plan::workerLabelsOf(group);
  for (const controller::NodePreview& node : preview.nodes) {
    const controller::NodePointer& worker = node.desired.node;
    if (worker && std::ranges::includes(worker->state.labels, labels)) return node.desired.goal();
  }
  for (const controller::PoolPreview& pool : preview.pools) {
    if (pool.pool.spec.nodeLabels == labels) return pool.sizeOfNewWorkers;
  }
  return std::nullopt;
}

std::string shownText(const api::ResourceList& capacity) {
  std::string text = fmt::format("{} CPUs, {}", api::amountOf(capacity, api::kCpu).text(),
                                 api::roughly(api::kMemory, api::amountOf(capacity, api::kMemory)));
  for (const auto& [resource, amount] : capacity) {
    if (api::isExtendedResource(resource)) text += fmt::format(", {} {}", amount.text(), cut(resource, '/').second);
  }
  return text;
}

std::string realText(const api::Limits& limits) {
  std::vector<std::string> parts;
  if (const auto cpu = limits.usableCpu()) parts.push_back(cpu->text() + " CPU");
  if (limits.memory) parts.push_back(api::roughly(*limits.memory));
  return parts.empty() ? "-" : join(parts, ", ");
}

std::string workersText(const plan::NodeGroup& group) {
  if (group.workers == group.nodes) return std::to_string(group.workers);
  return fmt::format("{} stand{} for {}", counted(group.workers, "worker"), group.workers == 1 ? "s" : "", group.nodes);
}

std::vector<std::string> linesOnWhatIsLeftOut(const plan::NodeGroups& layout) {
  std::vector<std::string> lines;
  lines.reserve(layout.merged.size() + layout.leftOut.size());
  for (const std::string& sentence : layout.merged) lines.push_back(wrapped(sentence));
  for (const auto& [what, names] : layout.leftOut) {
    lines.push_back(
        wrapped(fmt::format("Not mirrored, {}: {}.", what, join(std::vector(names.begin(), names.end()), ", "))));
  }
  return lines;
}

void sayLimitsOfMirror(const plan::MirrorRequest& request, const controller::Preview& preview) {
  const auto isOfOldKubelet = [](const controller::NodePreview& node) {
    const int minor = node.desired.node ? node.desired.node->state.kubeletMinor : 0;
    return minor == 34 || minor == 35;
  };
  if (!request.realSizesOn && std::ranges::any_of(preview.nodes, isOfOldKubelet)) {
    say("Before Kubernetes 1.36, a pod can be resized in place only within what its worker really has.");
  }
  if (request.realSizesOn && request.layout.toleratesExtendedResources) {
    say("With no admission policy, a pod needs a toleration of its own for a GPU's taint.");
  }
}

}  // namespace

void sayMirror(const plan::MirrorRequest& request, const controller::Preview& preview) {
  std::vector<std::vector<std::string>> table{{"POOL", "ZONE", "WORKERS", "EACH SHOWS", "REALLY HAS"}};
  for (const plan::NodeGroup& group : request.layout.groups) {
    const std::optional<api::Size> size = sizeOfGroup(group, preview);
    table.push_back({group.pool, group.zone.empty() ? "-" : group.zone, workersText(group),
                     shownText(size ? size->advertisedCapacity() : group.model.capacity),
                     size ? realText(size->limits) : "-"});
  }
  sayTable(table);
  for (const std::string& line : linesOnWhatIsLeftOut(request.layout)) say(line);
  sayLimitsOfMirror(request, preview);
}

void warnOfWhatIsLeftOut(const plan::NodeGroups& layout) {
  for (const std::string& line : linesOnWhatIsLeftOut(layout)) fmt::print(stderr, "{}\n", line);
}

void sayKindConfig(const plan::NodeGroups& layout, int kubernetesMinor) {
  Json config{{"apiVersion", "kind.x-k8s.io/v1alpha4"}, {"kind", "Cluster"}, {"nodes", {{{"role", "control-plane"}}}}};
  for (const plan::NodeGroup& group : layout.groups) {
    const Json worker{{"role", "worker"}, {"labels", plan::workerLabelsOf(group)}};
    config["nodes"].insert(config["nodes"].end(), group.workers, worker);
  }
  // An API server whose gate is on takes no write unless its own version of the API is on too. With both, the config
  // suits whichever image kind has.
  if (kubernetesMinor < 36) {
    config["featureGates"]["MutatingAdmissionPolicy"] = true;
    for (const std::string version : {"v1alpha1", "v1beta1"}) {
      config["runtimeConfig"]["admissionregistration.k8s.io/" + version] = "true";
    }
  }
  sayDocument(trim(toYaml(config)));
  warnOfWhatIsLeftOut(layout);
  const auto nodes = static_cast<std::int64_t>(config["nodes"].size());
  const plan::HostRoom ubuntu{.inotifyInstances = 128, .freeDisk = api::Bytes::unlimited()};
  if (!plan::checkHostRoom(ubuntu, nodes)) {
    fmt::print(stderr, "{} nodes may need `sudo sysctl fs.inotify.max_user_instances=512` on the engine's host.\n",
               nodes);
  }
}

}  // namespace nodefit::commands
