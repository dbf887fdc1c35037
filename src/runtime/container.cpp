#include "nodefit/runtime/container.h"

#include <algorithm>
#include <array>

#include "engines.h"

namespace nodefit::runtime {
namespace {

using api::Launcher;

constexpr std::string_view kKindClusterLabel = "io.x-k8s.kind.cluster";

NodeTool nodeIf(NodeTool tool, const Value& role, std::string_view first, std::string_view second) {
  return role.text() == first || role.text() == second ? tool : NodeTool::NotANode;
}

Launcher launcherOf(const Value& config) {
  const NodeTool tool = toolOf(config["Labels"]);
  if (tool == NodeTool::Kind || tool == NodeTool::Minikube) return Launcher::Systemd;
  if (tool == NodeTool::K3d) return Launcher::K3s;
  const auto runs = [&config](const std::string& program) {
    const auto isIt = [&program](const std::string& word) { return word == program || word.ends_with("/" + program); };
    return std::ranges::any_of(config["Entrypoint"].textList(), isIt) ||
           std::ranges::any_of(config["Cmd"].textList(), isIt);
  };
  if (runs("k3s")) return Launcher::K3s;
  return runs("k0s") ? Launcher::K0s : Launcher::Unknown;
}

}  // namespace

NodeTool toolOf(const Value& labels) {
  if (labels[kKindClusterLabel]) return nodeIf(NodeTool::Kind, labels["io.x-k8s.kind.role"], "control-plane", "worker");
  if (labels["k3d.cluster"]) return nodeIf(NodeTool::K3d, labels["k3d.role"], "server", "agent");
  if (labels["created_by.minikube.sigs.k8s.io"].text() == "true") return NodeTool::Minikube;
  return labels["talos.owned"].text() == "true" ? NodeTool::Talos : NodeTool::Unlabeled;
}

std::string_view nameOf(NodeTool tool) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"unlabelled", "kind", "k3d", "minikube", "Talos", "auxiliary"});
  return kNames.at(std::to_underlying(tool));
}

bool Container::isNamedLike(const api::Node& node) const {
  constexpr std::size_t kShortId = 12;
  if (name == node.name || hostname == node.name || (node.name.size() >= kShortId && id.starts_with(node.name))) {
    return true;
  }
  const std::string_view provider = node.state.providerId;
  const bool known =
      provider.starts_with("kind://") || provider.starts_with("docker://") || provider.starts_with("k3s://");
  return known && provider.substr(provider.rfind('/') + 1) == name;
}

bool Container::couldBe(const api::Node& node) const {
  if (!isNamedLike(node)) return false;
  // kind://PROVIDER/CLUSTER/NAME
  if (const auto parts = split(node.state.providerId, '/');
      parts.size() == 5 && parts[0] == "kind:" && parts[3] != kindCluster) {
    return false;
  }
  const std::vector<std::string>& reported = node.state.addresses;
  return addresses.empty() || reported.empty() || std::ranges::find_first_of(addresses, reported) != addresses.end();
}

Result<Container> decodeContainer(const Value& inspected) {
  const Value state = inspected["State"];
  const Value labels = inspected["Config"]["Labels"];
  Container container{
      .id = inspected["Id"].text(),
      .name = inspected["Name"].text(),
      .hostname = inspected["Config"]["Hostname"].text(),
      .tool = toolOf(labels),
      .launcher = launcherOf(inspected["Config"]),
      .kindCluster = labels[kKindClusterLabel].text(),
      .k3dCluster = labels["k3d.cluster"].text(),
      .running = state["Running"].isTrue() && !state["Paused"].isTrue() && !state["Restarting"].isTrue(),
      .paused = state["Paused"].isTrue(),
      .restarting = state["Restarting"].isTrue(),
      .labeledControlPlane = labels["io.x-k8s.kind.role"].text() == "control-plane",
      .startedAt = state["StartedAt"].text(),
      .pid = state["Pid"].integer()};
  if (container.id.empty() || !inspected["HostConfig"] || !state) {
    return fail(ErrorKind::Unavailable, "the engine's reply is not a container");
  }
  if (container.name.starts_with('/')) container.name.erase(0, 1);
  for (const auto& [name, network] : inspected["NetworkSettings"]["Networks"].members()) {
    for (const std::string_view key : {"IPAddress", "GlobalIPv6Address"}) {
      if (std::string address = network[key].text(); !address.empty()) {
        container.addresses.push_back(std::move(address));
      }
    }
  }
  for (const auto& [port, bindings] : inspected["NetworkSettings"]["Ports"].members()) {
    for (const Value& binding : bindings.items()) container.publishedPorts.push_back(binding["HostPort"].text());
  }
  TRY(decodeHostConfig(inspected["HostConfig"], container));
  return container;
}

api::MilliCpu cpuOfQuota(std::int64_t quota, std::int64_t period) {
  if (quota <= 0 || quota >= (std::int64_t{1} << 50)) return api::MilliCpu::unlimited();
  if (period <= 0 || period > 1'000'000) period = kDefaultCpuPeriod;
  const api::MilliCpu cpu{((quota * 1000) + (period / 2)) / period};
  return cpu < kAsGoodAsUnlimited ? cpu : api::MilliCpu::unlimited();
}

api::Bytes swapOf(api::Bytes memory, api::Bytes total) {
  if (memory.isUnlimited() || total.isUnlimited()) return api::Bytes::unlimited();
  return {std::max<std::int64_t>(total.value - memory.value, 0)};
}

}  // namespace nodefit::runtime
