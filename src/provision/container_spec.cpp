#include <nlohmann/json.hpp>

#include <algorithm>

#include "nodefit/provision/worker_spec.h"
#include "nodefit/runtime/container.h"

namespace nodefit::provision {
namespace {

constexpr const char* kRoleLabel = "io.x-k8s.kind.role";

bool isWorker(const Value& model) { return model["Config"]["Labels"][kRoleLabel].text() == "worker"; }

/// A bind reads "SOURCE:TARGET:OPTIONS". A source on Windows has a colon of its own.
std::string_view targetOf(std::string_view bind) {
  const std::size_t start = bind.rfind(":/");
  return start == std::string_view::npos ? bind : cut(bind.substr(start + 1), ':').first;
}

std::vector<std::string> bindsFor(const Value& model, const std::string& name) {
  std::vector<std::string> binds;
  for (const std::string& bind : model["HostConfig"]["Binds"].textList()) {
    const std::string_view target = targetOf(bind);
    const bool isOfEveryNode = target == "/lib/modules" || target == "/dev/mapper";
    if (target == "/var") {
      binds.push_back(name + bind.substr(bind.rfind(":/")));
    } else if (isOfEveryNode || isWorker(model)) {
      binds.push_back(bind);
    }
  }
  return binds;
}

std::vector<std::string> environmentFor(const Value& model, const std::string& name) {
  std::vector<std::string> variables;
  for (const std::string& variable : model["Config"]["Env"].textList()) {
    const auto [key, value] = cut(variable, '=');
    if (key == "KUBECONFIG" || key == "HOSTNAME") continue;
    const bool listsNodes = lowerCase(key) == "no_proxy" && !value.empty();
    variables.push_back(listsNodes ? fmt::format("{},{}", variable, name) : variable);
  }
  return variables;
}

/// Podman calls every network "bridge" in its HostConfig.
std::string networkOf(const Value& model) {
  std::string mode = model["HostConfig"]["NetworkMode"].text();
  const Value networks = model["NetworkSettings"]["Networks"];
  if (networks[mode] || networks.members().empty()) return mode;
  return networks["kind"] ? "kind" : networks.members().front().first;
}

}  // namespace

Json containerSpecFor(const Value& model, const WorkerRequest& request, const api::Host& host) {
  const std::string name = request.machine.nodeName();
  const Value config = model["Config"];
  Json spec{{"Hostname", name}, {"Image", model["Image"].text()}, {"Env", environmentFor(model, name)}};
  for (const char* key : {"Labels", "Tty", "Entrypoint", "Cmd", "Volumes", "StopSignal"}) {
    if (config[key]) spec[key] = config[key].json();
  }
  spec["Labels"][kRoleLabel] = "worker";
  spec["Labels"][kMachineLabel] = request.machine.meta.uid;
  spec["Labels"][kSizeLabel] = request.sizeDigest;

  Json& hostConfig = spec["HostConfig"] = model["HostConfig"].json();
  for (const char* key : {"PortBindings", "ContainerIDFile", "MemoryReservation"}) hostConfig.erase(key);
  if (!isWorker(model)) hostConfig.erase("Mounts");
  hostConfig["Binds"] = bindsFor(model, name);
  hostConfig["NetworkMode"] = networkOf(model);
  runtime::replaceLimits(hostConfig, request.limits, host);
  return spec;
}

VarVolume varVolumeOf(const Value& inspected) {
  VarVolume volume;
  for (const Value& mount : inspected["Mounts"].items()) {
    if (mount["Destination"].text() == "/var") volume.name = mount["Name"].text();
  }
  volume.isNamed = std::ranges::count(inspected["HostConfig"]["Binds"].textList(), "/var", targetOf) > 0;
  return volume;
}

std::vector<std::string> copiedMountsOf(const Value& model) {
  std::vector<std::string> targets;
  for (const std::string& bind : bindsFor(model, "")) {
    if (targetOf(bind) != "/var") targets.emplace_back(targetOf(bind));
  }
  return targets;
}

}  // namespace nodefit::provision
