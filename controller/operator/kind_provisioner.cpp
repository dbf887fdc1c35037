#include "operator/kind_provisioner.h"

#include <algorithm>

#include "nodefit/provision/kind_worker.h"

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
  plan::HostRoom room = TRY(provision::measureHost(model));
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
  return provision::startWorker(TRY(locate(*cluster.model)), machine.status.containerId);
}

Result<> KindProvisioner::copyImages(const plan::KindCluster& cluster, const api::Machine& machine) {
  return provision::copyImages(TRY(locate(*cluster.model)), machine.status.containerId);
}

Result<> KindProvisioner::join(const plan::KindCluster& cluster, const api::Machine& machine, bool isTainted) {
  const runtime::Located controlPlane = TRY(locate(*cluster.controlPlane));
  return provision::joinWorker(controlPlane, TRY(locate(*cluster.model)), machine, isTainted);
}

Result<> KindProvisioner::revokeTokens(const plan::KindCluster& cluster, const api::Machine& machine) {
  return provision::revokeTokens(TRY(locate(*cluster.controlPlane)), machine);
}

Result<> KindProvisioner::remove(const plan::KindCluster& cluster, const api::Machine& machine) {
  return provision::removeWorker(TRY(locate(*cluster.controlPlane)).engine->api(), machine);
}

}  // namespace nodefit::controller
