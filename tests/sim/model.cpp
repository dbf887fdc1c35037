#include "model.h"

#include <algorithm>

namespace nodefit::sim {
namespace {

void show(api::Node& node, const std::string& resource, const api::Quantity& capacity,
          const api::Quantity& allocatable) {
  node.state.figures[api::Figure::capacity(resource)] = capacity;
  node.state.figures[api::Figure::allocatable(resource)] = allocatable;
}

/// The kubelet computes these three from what it saw at its start, and leaves other resources alone.
void showKubeletsFigures(api::Node& node, const api::KubeletSettings& kubelet) {
  const api::MilliCpu cpus = api::wholeCpus(kubelet.cpus ? kubelet.cpus->size() : kHostCpus);
  show(node, "cpu", cpus.quantity(), kubelet.allocatableCpu.value_or(cpus).quantity());
  const api::Bytes memory = kubelet.memory.value_or(kHostMemory);
  const api::Bytes kept{kubelet.reservedMemory.value + kubelet.evictionMemory.value};
  show(node, "memory", memory.quantity(), memory.quantity() - kept.quantity());
  const api::Quantity pods = api::Quantity::ofUnits(kubelet.maxPods.value_or(110));
  show(node, "pods", pods, pods);
}

}  // namespace

bool starves(const api::Limits& limits) {
  return limits.cpu.value_or(api::MilliCpu::unlimited()) < api::MilliCpu{50} ||
         limits.pids.value_or(api::Processes::unlimited()) < api::Processes{30};
}

void Machine::startKubelet() { shown = kubelet = restart == api::Restart::Never ? api::KubeletSettings{} : files; }

bool Machine::awaitsNextStart() const {
  return restart != api::Restart::Alone && kubelet.forKubelet() != files.forKubelet();
}

bool Machine::isStarved() const { return starves(limits); }

api::Bytes Machine::memoryInUse() const {
  return {api::mebibytes(100).value + api::amountOf(requests(), api::kMemory).units()};
}

api::ResourceList Machine::requests() const {
  api::ResourceList sum;
  for (const api::Pod& pod : pods) api::addTo(sum, pod.requests);
  return sum;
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

bool Model::isListed(const Machine& machine) const {
  const controller::BindingPointer binding = bindingOf(machine);
  return binding && binding->lists(machine.containerId);
}

bool Model::podsFit(const Machine& machine) const {
  const controller::NodePointer node = nodes.find(machine.name);
  return !node || std::ranges::all_of(machine.requests(), [&node](const auto& request) {
    return request.second <= node->shown(api::Figure::allocatable(request.first));
  });
}

void Model::createContainer(Machine& machine) {
  machine.containerId = fmt::format("container-{}", ++serial);
  machine.limits = machine.created;
  machine.copyOfOriginals = {};
  machine.files = {};
  machine.readOnly = false;
  machine.excuses.restoredByHand = false;
  startContainer(machine);
}

void Model::startContainer(Machine& machine) {
  machine.running = true;
  machine.startedAt = WallTime() + std::chrono::seconds(++serial);
  machine.startKubelet();
  engineEvents.push_back(machine.name);
}

void Model::registerNode(Machine& machine, const std::string& tier) {
  api::Node node{.name = machine.name, .state = {.uid = fmt::format("node-{}", ++serial), .kubeletMinor = 34}};
  node.state.labels = {{"tier", tier}};
  if (machine.controlPlane) node.state.labels.emplace(api::kControlPlaneLabel, "");
  // Only a kubelet that starts registers.
  if (machine.restart == api::Restart::Alone || !machine.running) {
    machine.startKubelet();
  } else {
    startContainer(machine);
  }
  showKubeletsFigures(node, machine.kubelet);
  writeStatus(std::move(node));
}

void Model::reportStatus(Machine& machine) {
  const controller::NodePointer before = nodes.find(machine.name);
  if (!before || !machine.running || machine.isStarved() || !apiServerAnswers()) return;
  api::Node node = *before;
  showKubeletsFigures(node, machine.kubelet);
  if (node.state == before->state || writeStatus(std::move(node))->state == before->state) return;
  disturb(machine);
  machine.excuses.overcommitted |= machine.restart != api::Restart::Alone && !podsFit(machine);
  tell(fmt::format("the kubelet of {} resets its Node", machine.name));
}

controller::NodePointer Model::writeStatus(api::Node node) {
  for (const auto& [figure, amount] : servesPolicy ? api::figuresOfMark(node.state.mark) : api::Figures{}) {
    if (amount) node.state.figures[figure] = amount;
  }
  std::erase_if(node.state.figures, [](const auto& entry) { return !entry.second; });
  node.resourceVersion = nodes.nextVersion();
  const std::string name = node.name;
  return nodes.put(name, std::move(node));
}

void Model::storeProfile(const std::string& name, api::ProfileSpec spec) {
  const controller::ProfilePointer stored = profiles.find(name);
  api::Profile profile = stored ? *stored : api::Profile{.meta = {name, fmt::format("profile-{}", ++serial)}};
  overrides |= spec.size.capacity.contains(api::kCpu);
  profile.spec = std::move(spec);
  ++profile.meta.generation;
  save(profiles, std::move(profile));
}

}  // namespace nodefit::sim
