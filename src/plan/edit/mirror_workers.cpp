#include "mirror_workers.h"

#include <algorithm>

#include "nodefit/plan/edit/like.h"

namespace nodefit::plan {
namespace {

constexpr const char* kShapeLabel = "nodefit.dev/shape";

Snapshot<api::Node> ownWorkersOf(const ClusterState& state) {
  Snapshot<api::Node> workers = state.nodes();
  std::erase_if(workers, [&state](const auto& node) {
    return node->isControlPlane() || state.fleet.machineOf(node->name) != nullptr;
  });
  return workers;
}

/// The total that the flags give, or else the one that is stored for the whole cluster.
api::Total totalAfter(const FieldEdits& totals, const ClusterState& state) {
  Layers forAll = state.ownProfiles();
  std::erase_if(forAll, [](const api::Profile* one) { return !one->spec.nodeSelector.requirements.empty(); });
  api::Fields fields;
  for (const api::Profile* profile : forAll) fields.insert(profile->spec.fields.begin(), profile->spec.fields.end());
  for (const FieldEdit& edit : totals) {
    fields.erase(edit.field);
    if (edit.action == FieldEdit::Action::Give) fields[edit.field] = edit.value;
  }
  return api::totalOf(fields);
}

/// The total memory, less what the control planes get of it.
api::Bytes memoryForWorkers(const api::Total& total, const api::Host& host, const ClusterState& state) {
  const auto controlPlanes =
      std::ranges::count_if(state.nodes(), [](const auto& node) { return node->isControlPlane(); });
  const api::Bytes whole = total.memory.value_or(api::Budget<api::Bytes>{.percent = 50}).on(host.memory);
  return {whole.value - (std::max<std::int64_t>(controlPlanes, 1) * kMemoryOfControlPlane.value)};
}

std::size_t defaultMaxWorkers(const api::Total& total, const api::Host& host, const ClusterState& state) {
  std::int64_t workers = memoryForWorkers(total, host, state).value >> 30;
  if (total.cpu) {
    const api::MilliCpu cpu = total.cpu->on(api::wholeCpus(host.cpuCount));
    workers = std::min(workers, (cpu.value - kCpuOfControlPlane.value) / kCpuOfWorker.value);
  }
  return std::clamp<std::int64_t>(workers, 1, api::kMostReplicas);
}

}  // namespace

StringMap workerLabelsOf(const NodeGroup& group) {
  StringMap labels{{api::kPoolLabel, group.pool}, {api::kMirroredZoneLabel, group.zone.empty() ? "none" : group.zone}};
  if (!group.shape.empty()) labels[kShapeLabel] = group.shape;
  return labels;
}

StringMap mirrorLabelsOf(const api::Node& node) {
  StringMap labels;
  for (const char* key : {api::kPoolLabel, api::kMirroredZoneLabel, kShapeLabel, kSpare}) {
    if (node.state.labels.contains(key)) labels[key] = node.state.labels.at(key);
  }
  return labels;
}

std::size_t chosenMaxWorkers(const MirrorOptions& options, const ClusterState& state) {
  if (options.maxWorkers) return *options.maxWorkers;
  for (const api::Profile* profile : state.ownProfiles()) {
    const std::int64_t stored = toInteger(profile->object["metadata"]["labels"][kMaxWorkersLabel].text()).value_or(0);
    if (stored > 0) return stored;
  }
  return 0;
}

Result<NodeGroups> layOut(const NodeGroups& found, const MirrorOptions& options, const api::Host& host,
                          const ClusterState& state) {
  const std::size_t present = ownWorkersOf(state).size();
  std::size_t most = chosenMaxWorkers(options, state);
  if (most == 0 && options.perZone) most = api::kMostReplicas;
  if (most == 0) most = std::max(present, defaultMaxWorkers(totalAfter(options.totals, state), host, state));
  const api::Checked<KindCluster> kind = kindClusterOf(state.nodes(), state.fleet.machines);
  if (kind || state.nodes().empty()) return countWorkers(found, most, options.perZone);
  Result<NodeGroups> layout = countWorkers(found, std::min(most, present), options.perZone);
  if (!layout && present < most) layout.error().message += "\nnodefit cannot add workers: " + kind.error().message;
  return layout;
}

bool fitsForReal(const NodeGroups& layout, const MirrorOptions& options, const api::Host& host,
                 const ClusterState& state) {
  api::MilliCpu cpu;
  api::Bytes memory;
  for (const NodeGroup& group : layout.groups) {
    const api::Limits limits = limitsLike(group.model, host);
    if (!limits.cpu || !limits.memory) return false;
    cpu.value += limits.cpu->value * static_cast<std::int64_t>(group.workers);
    memory.value += limits.memory->value * static_cast<std::int64_t>(group.workers);
  }
  const api::Total total = totalAfter(options.totals, state);
  const bool cpuFits = !total.cpu || cpu <= total.cpu->on(api::wholeCpus(host.cpuCount));
  return cpuFits && memory <= memoryForWorkers(total, host, state);
}

WorkerAssignment assignWorkers(const NodeGroups& layout, const ClusterState& state) {
  const std::vector<NodeGroup>& groups = layout.groups;
  WorkerAssignment assignment;
  for (const NodeGroup& group : groups) assignment.missing.push_back(group.workers);
  const auto assignWhere = [&](const auto& suits) {
    for (const auto& worker : ownWorkersOf(state)) {
      for (std::size_t i = 0; i < groups.size() && !assignment.labels.contains(worker->name); ++i) {
        if (assignment.missing[i] == 0 || !suits(mirrorLabelsOf(*worker), i)) continue;
        assignment.labels[worker->name] = workerLabelsOf(groups[i]);
        --assignment.missing[i];
      }
    }
  };
  const auto machinesOf = [&](std::size_t i) {
    const StringMap labels = workerLabelsOf(groups[i]);
    return std::ranges::count(state.fleet.machines, labels, &api::Machine::nodeLabels);
  };
  assignWhere([&](const StringMap& has, std::size_t i) { return has == workerLabelsOf(groups[i]); });
  assignWhere([&](StringMap has, std::size_t i) {
    has.erase(kShapeLabel);
    return !has.empty() && std::ranges::includes(workerLabelsOf(groups[i]), has);
  });
  assignWhere(
      [&](const auto& /*has*/, std::size_t i) { return std::cmp_greater(assignment.missing[i], machinesOf(i)); });
  assignWhere([](const auto& /*has*/, std::size_t /*i*/) { return true; });
  for (const auto& worker : ownWorkersOf(state)) {
    assignment.labels.try_emplace(worker->name, StringMap{{kSpare, "true"}});
  }
  return assignment;
}

}  // namespace nodefit::plan
