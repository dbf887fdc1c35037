#include "operator/kind_provisioner.h"

#include <algorithm>

#include "nodefit/provision/kind_worker.h"
#include "nodefit/runtime/agent_client.h"

namespace nodefit::controller {

Result<runtime::Located> KindProvisioner::locate(const api::Node& node) {
  api::Checked<runtime::Located> located = inventory_.locate(node);
  if (!located) return fail(ErrorKind::Unavailable, "node {}: {}", node.name, located.error().message);
  return *std::move(located);
}

Result<std::optional<plan::WorkerContainer>> KindProvisioner::inspect(const plan::KindCluster& cluster,
                                                                      const api::Machine& machine) {
  return provision::inspectWorker(TRY(locate(*cluster.controlPlane)).engine->api(), machine);
}

Result<plan::HostRoom> KindProvisioner::measureHost(const plan::KindCluster& cluster) {
  const runtime::Located model = TRY(locate(*cluster.model));
  plan::HostRoom room = TRY(hostRoom_.get(model.container->id, [&] { return provision::measureHost(model); }));
  room.runningNodes = std::ranges::count_if(inventory_.all(), [&model](const runtime::Located& other) {
    return other.engine == model.engine && other.container->running;
  });
  return room;
}

Result<> KindProvisioner::create(const plan::KindCluster& cluster, const api::Machine& machine,
                                 const plan::Birth& birth) {
  return provision::createWorker(TRY(locate(*cluster.model)), {machine, birth.limits, birth.digest()});
}

Result<> KindProvisioner::start(const plan::KindCluster& cluster, const api::Machine& machine) {
  const runtime::Located model = TRY(locate(*cluster.model));
  const auto read = [&] { return provision::readRuntimeSettings(model); };
  const std::string settings = TRY(runtimeSettings_.get(model.container->id, read));
  return provision::startWorker(model.engine->api(), machine.status.containerId, settings);
}

Result<> KindProvisioner::copyImages(const plan::KindCluster& cluster, const api::Machine& machine) {
  const runtime::Located model = TRY(locate(*cluster.model));
  const auto list = [&] { return provision::listImages(model.engine->api(), model.container->id); };
  return provision::copyImages(model, TRY(modelImages_.get(model.container->id, list)), machine.status.containerId);
}

Result<> KindProvisioner::prepareJoin(const plan::KindCluster& cluster, const api::Machine& machine,
                                      plan::JoinOptions options) {
  const runtime::Located model = TRY(locate(*cluster.model));
  if (options.needsAgent) TRY(runtime::installAgent(*model.engine, machine.status.containerId));
  return provision::prepareJoin(TRY(locate(*cluster.controlPlane)), model, machine, options.isTainted);
}

Result<> KindProvisioner::join(const plan::KindCluster& cluster, const api::Machine& machine) {
  return provision::joinWorker(TRY(locate(*cluster.controlPlane)).engine->api(), machine.status.containerId);
}

Result<> KindProvisioner::revokeTokens(const plan::KindCluster& cluster, const api::Machine& machine) {
  return provision::revokeTokens(TRY(locate(*cluster.controlPlane)), machine);
}

Result<> KindProvisioner::remove(const plan::KindCluster& cluster, const api::Machine& machine) {
  return provision::removeWorker(TRY(locate(*cluster.controlPlane)).engine->api(), machine);
}

}  // namespace nodefit::controller
