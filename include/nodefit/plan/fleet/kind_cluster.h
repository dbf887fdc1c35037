#pragma once

#include "nodefit/api/host.h"
#include "nodefit/api/machine.h"
#include "nodefit/plan/fleet/layers.h"

/// What a cluster and its host must be for nodefit to add workers.
namespace nodefit::plan {

struct KindCluster {
  std::string name;
  std::string provider;  ///< "docker" or "podman".
  std::shared_ptr<const api::Node> controlPlane;
  /// What a new worker is a copy of: one of kind's own workers, or else the control plane.
  std::shared_ptr<const api::Node> model;

  [[nodiscard]] std::string providerIdOf(std::string_view nodeName) const {
    return fmt::format("kind://{}/{}/{}", provider, name, nodeName);
  }
};

/// Unsupported for a cluster of another tool, with that tool's own command.
api::Checked<KindCluster> kindClusterOf(const Snapshot<api::Node>& nodes, const Snapshot<api::Machine>& machines);

/// What the engine's host has left for more nodes.
struct HostRoom {
  std::int64_t inotifyInstances = 0;  ///< The limit.
  std::int64_t runningNodes = 0;      ///< Of every cluster.
  api::Bytes freeDisk;
};

api::Checked<> checkHostRoom(const HostRoom& room, std::int64_t newWorkers);

}  // namespace nodefit::plan
