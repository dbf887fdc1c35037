#pragma once

#include "calls.h"

namespace nodefit::sim {

/// One process's view of what the model's engine and kubeadm do for a new worker.
class ModelProvisioner final : public controller::Provisioner {
 public:
  ModelProvisioner(Model& model, Calls& calls) : model_(model), calls_(calls) {}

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
  /// Acts on the container that the Machine's status names, which must be the Machine's own.
  Result<> actOn(const api::Machine& machine, const char* action, const std::function<Result<>(Machine&)>& effect);

  Model& model_;
  Calls& calls_;
};

}  // namespace nodefit::sim
