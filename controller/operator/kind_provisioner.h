#pragma once

#include "nodefit/runtime/inventory.h"
#include "nodefit/time/recent.h"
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
  Result<> prepareJoin(const plan::KindCluster& cluster, const api::Machine& machine,
                       plan::JoinOptions options) override;
  Result<> join(const plan::KindCluster& cluster, const api::Machine& machine) override;
  Result<> revokeTokens(const plan::KindCluster& cluster, const api::Machine& machine) override;
  Result<> remove(const plan::KindCluster& cluster, const api::Machine& machine) override;

 private:
  Result<runtime::Located> locate(const api::Node& node);

  /// Workers that are made together share what is read from their model.
  static constexpr Duration kTogether = std::chrono::seconds(2);

  runtime::Inventory& inventory_;
  Recent<Result<plan::HostRoom>> hostRoom_{kTogether};
  Recent<Result<std::string>> runtimeSettings_{kTogether};
  Recent<Result<std::string>> modelImages_{kTogether};
};

}  // namespace nodefit::controller
