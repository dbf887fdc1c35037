#pragma once

#include "nodefit/plan/node/machine_step.h"
#include "nodefit/provision/worker_spec.h"
#include "nodefit/runtime/inventory.h"

/// Making and removing one worker of a kind cluster, through its engine. Each call may be repeated.
namespace nodefit::provision {

/// The container that has this Machine's name, as the engine has it now.
Result<std::optional<plan::WorkerContainer>> inspectWorker(const runtime::EngineApi& api, const api::Machine& machine);

/// Without `runningNodes`.
Result<plan::HostRoom> measureHost(const runtime::Located& model);

Result<> createWorker(const runtime::Located& model, const WorkerRequest& request);
/// Gives it the model's settings for containerd and its registries first.
Result<> startWorker(const runtime::Located& model, const std::string& id);
/// Those of the model's images that no registry has, such as the ones from `kind load`.
Result<> copyImages(const runtime::Located& model, const std::string& id);

/// Runs `kubeadm join` with a new token, which only a file in the worker ever holds.
Result<> joinWorker(const runtime::Located& controlPlane, const runtime::Located& model, const api::Machine& machine,
                    bool isTainted);
Result<> revokeTokens(const runtime::Located& controlPlane, const api::Machine& machine);

/// Removes the container and the volume that the Machine's status names.
Result<> removeWorker(const runtime::EngineApi& api, const api::Machine& machine);

}  // namespace nodefit::provision
