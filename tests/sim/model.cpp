#include "model.h"

#include <algorithm>

#include "nodefit/plan/node/kubelet_start.h"

namespace nodefit::sim {
namespace {

void show(api::Node& node, const std::string& resource, const api::Quantity& capacity,
          const api::Quantity& allocatable) {
  node.state.resources[api::NodeResource::capacity(resource)] = capacity;
  node.state.resources[api::NodeResource::allocatable(resource)] = allocatable;
}

/// The kubelet computes these four from what it saw and was told at its start, and leaves other resources alone.
api::NodeResources resourcesOfKubelet(const api::KubeletSettings& kubelet) {
  api::Node node;
  const std::size_t cpuCount = kubelet.cpus ? kubelet.cpus->size() : kHostCpus;
  const api::Bytes disk = kubelet.limits.disk.value_or(api::mebibytes(100 << 10));
  plan::KubeletStart told = plan::kubeletStartFor(kubelet, {cpuCount, disk}, {});
  const auto amount = [](const std::string& text) { return api::Quantity::parse(text).value_or(api::Quantity()); };
  const api::Quantity cpus = api::wholeCpus(cpuCount).quantity();
  show(node, "cpu", cpus, cpus - amount(told.reserved["cpu"]));
  const api::Quantity memory = kubelet.memory.value_or(kHostMemory).quantity();
  show(node, "memory", memory,
       memory - amount(told.reserved["memory"]) - amount(told.hardThresholds["memory.available"]));
  show(node, "ephemeral-storage", disk.quantity(),
       disk.quantity() - amount(told.reserved["ephemeral-storage"]) - amount(told.hardThresholds["nodefs.available"]));
  const api::Quantity pods = api::Quantity::ofUnits(kubelet.maxPods.value_or(110));
  show(node, "pods", pods, pods);
  return node.state.resources;
}

void showKubeletsResources(api::Node& node, const api::KubeletSettings& kubelet) {
  // There are few different settings, and each is met in many histories.
  thread_local std::map<std::string, api::NodeResources> known;
  const auto [entry, isNew] = known.try_emplace(kubelet.text());
  if (isNew) entry->second = resourcesOfKubelet(kubelet);
  for (const auto& [nodeResource, amount] : entry->second) node.state.resources[nodeResource] = amount;
}

}  // namespace

bool starves(const api::Limits& limits) {
  return limits.cpu.value_or(api::MilliCpu::unlimited()) < api::MilliCpu{50} ||
         limits.pids.value_or(api::Processes::unlimited()) < api::Processes{30};
}

void Machine::startKubelet() {
  kubeletBrokeAtStart &= kubelet == files;
  shown = kubelet = restart == api::Restart::Never ? api::KubeletSettings{} : files;
}

bool Machine::needsRestartFor(const api::KubeletSettings& settings) const {
  return settings.limits.disk != disk || restart != api::Restart::Alone;
}

bool Machine::isStarved() const { return starves(limits); }

api::Bytes Machine::memoryInUse() const {
  return {api::mebibytes(100).value + api::amountOf(requests(), api::kMemory).units() - swapInUse().value};
}

/// Where there is swap, half of what pods hold is cold.
api::Bytes Machine::swapInUse() const {
  const api::Bytes cold{api::amountOf(requests(), api::kMemory).units() / 2};
  return limits.memory == api::Bytes::unlimited() ? api::Bytes{} : std::min(cold, limits.swap.value_or(api::Bytes{}));
}

api::ResourceList Machine::requests() const {
  api::ResourceList sum;
  for (const api::Pod& pod : pods) api::addTo(sum, pod.requests);
  return sum;
}

WallTime Model::wallTime() const {
  return WallTime(std::chrono::duration_cast<WallTime::duration>(now.time_since_epoch()));
}

api::Host Model::host() const {
  return {.engineId = kEngineId, .cpuCount = kHostCpus, .memory = kHostMemory, .cgroupVersion = cgroupVersion};
}

bool Model::apiServerAnswers() const {
  return std::ranges::none_of(machines, [](const auto& entry) {
    const Machine& machine = entry.second;
    return machine.controlPlane && (machine.isStarved() || machine.limits.cpu < api::MilliCpu{400});
  });
}

controller::BindingPointer Model::bindingOf(const Machine& machine) const {
  return bindings.find(api::bindingName(kClusterId, machine.name));
}

bool Model::kubeletRuns(const Machine& machine) const {
  const bool isBroken = machine.kubeletIsDead || (machine.kubeletBreaks && machine.kubeletBrokeAtStart);
  return machine.running && !machine.isStarved() && !isBroken && now >= machine.kubeletUpAt;
}

bool Model::podsFit(const Machine& machine) const {
  const controller::NodePointer node = nodes.find(machine.name);
  return !node || std::ranges::all_of(machine.requests(), [&node](const auto& request) {
    return request.second <= node->shown(api::NodeResource::allocatable(request.first));
  });
}

void Model::createContainer(Machine& machine) {
  machine.containerId = fmt::format("container-{}", ++serial);
  machine.limits = machine.created;
  machine.record = {};
  machine.files = {};
  machine.readOnly = false;
  machine.restoredByHand = false;
  startContainer(machine);
}

void Model::startContainer(Machine& machine) {
  machine.running = true;
  machine.startedAt = wallTime() + std::chrono::microseconds(++serial);
  machine.disk = machine.files.limits.disk;
  machine.diskAwaitsStart = false;
  machine.startKubelet();
  engineEvents.push_back(machine.name);
}

void Model::registerNode(Machine& machine, const std::string& tier) {
  api::Node node{.name = machine.name,
                 .state = {.uid = fmt::format("node-{}", ++serial), .kubeletMinor = kubeletMinor}};
  node.state.labelling.labels = {{"tier", tier}, {"kubernetes.io/hostname", machine.name}};
  node.state.unsizedTaint = serial % 4 == 0;
  if (isKind) node.state.providerId = "kind://docker/kind/" + machine.name;
  if (machine.controlPlane) node.state.labelling.labels.emplace(api::kControlPlaneLabel, "");
  // Only a kubelet that starts registers.
  if (machine.restart == api::Restart::Alone || !machine.running) {
    machine.startKubelet();
  } else {
    startContainer(machine);
  }
  showKubeletsResources(node, machine.kubelet);
  writeStatus(std::move(node));
}

void Model::registerWorker(Machine& worker, const StringMap& labels, bool isTainted) {
  api::Node node{.name = worker.name,
                 .state = {.uid = fmt::format("node-{}", ++serial),
                           .labelling = {labels},
                           .providerId = "kind://docker/kind/" + worker.name,
                           .kubeletMinor = kubeletMinor,
                           .unsizedTaint = isTainted}};
  node.state.labelling.labels.emplace(api::kHostnameLabel, worker.name);
  worker.startKubelet();
  showKubeletsResources(node, worker.kubelet);
  writeStatus(std::move(node));
}

void Model::removeContainer(Machine& machine) {
  machine.containerId.clear();
  machine.running = false;
  machine.pods.clear();
  machine.record = {};
  engineEvents.push_back(machine.name);
}

void Model::reportStatus(Machine& machine) {
  const controller::NodePointer before = nodes.find(machine.name);
  if (!before || !apiServerAnswers()) return;
  api::Node node = *before;
  if (kubeletRuns(machine)) showKubeletsResources(node, machine.kubelet);
  // For a kubelet that is silent, the control plane writes this.
  node.state.notReadySince =
      kubeletRuns(machine) ? std::nullopt : std::optional(node.state.notReadySince.value_or(wallTime()));
  if (node.state == before->state || writeStatus(std::move(node))->state.resources == before->state.resources) return;
  disturb(machine);
  machine.overcommitted |= machine.restart != api::Restart::Alone && !podsFit(machine);
  tell(fmt::format("the kubelet of {} resets its Node", machine.name));
}

controller::NodePointer Model::writeStatus(api::Node node) {
  for (const auto& [nodeResource, amount] :
       servesPolicy ? api::resourcesOfMark(node.state.mark) : api::NodeResources{}) {
    if (amount) node.state.resources[nodeResource] = amount;
  }
  std::erase_if(node.state.resources, [](const auto& entry) { return !entry.second; });
  node.state.labels = api::ownLabels(node.state.labelling);
  node.resourceVersion = nodes.nextVersion();
  const std::string name = node.name;
  return nodes.put(name, std::move(node));
}

void Model::storeProfile(const std::string& name, const api::ProfileSpec& spec) {
  const controller::ProfilePointer stored = profiles.find(name);
  api::Profile profile = stored ? *stored : api::Profile{.meta = {name, fmt::format("profile-{}", ++serial)}};
  profile.spec = spec;
  profile.object = api::encodeProfile(name, spec, profile.object["metadata"]["labels"].textMap());
  ++profile.meta.generation;
  save(profiles, std::move(profile));
}

}  // namespace nodefit::sim
