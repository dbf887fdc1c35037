#pragma once

#include "nodefit/runtime/inventory.h"
#include "reconcile/environment.h"

namespace nodefit::controller {

/// Makes workers on the engine that has the cluster's control plane.
class KindProvisioner final : public Provisioner {
 public:
  explicit KindProvisioner(runtime::Inventory& inventory) : inventory_(inventory) {}

  Result<std::optional<plan::WorkerContainer>> inspect(const plan::KindCluster& cluster,
                                                       const api::Machine& machine) override;
  Result<plan::HostRoom> measureHost(const plan::KindCluster& cluster) override;
  Result<> create(const plan::KindCluster& cluster, const api::Machine& machine, const plan::Birth& birth) override;
  Result<> start(const plan::KindCluster& cluster, const api::Machine& machine) override;
  Result<> copyImages(const plan::KindCluster& cluster, const api::Machine& machine) override;
  Result<> join(const plan::KindCluster& cluster, const api::Machine& machine, bool isTainted) override;
  Result<> revokeTokens(const plan::KindCluster& cluster, const api::Machine& machine) override;
  Result<> remove(const plan::KindCluster& cluster, const api::Machine& machine) override;

 private:
  Result<runtime::Located> locate(const api::Node& node);

  runtime::Inventory& inventory_;
};

}  // namespace nodefit::controller
