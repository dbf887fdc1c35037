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
/// The model's settings for containerd and its registries, as a tar archive.
Result<std::string> readRuntimeSettings(const runtime::Located& model);
Result<> startWorker(const runtime::EngineApi& api, const std::string& id, const std::string& runtimeSettings);

/// As `ctr` prints them.
Result<std::string> listImages(const runtime::EngineApi& api, const std::string& id);
/// Copies those of the model's images that no registry has, such as the ones from `kind load`.
Result<> copyImages(const runtime::Located& model, const std::string& modelImages, const std::string& id);

/// Writes kubeadm's files with a new token, which only one of those files ever holds.
Result<> prepareJoin(const runtime::Located& controlPlane, const runtime::Located& model, const api::Machine& machine,
                     bool isTainted);
/// Runs `kubeadm join`, and removes the token's file.
Result<> joinWorker(const runtime::EngineApi& api, const std::string& id);
Result<> revokeTokens(const runtime::Located& controlPlane, const api::Machine& machine);

/// Removes the container and the volume that the Machine's status names.
Result<> removeWorker(const runtime::EngineApi& api, const api::Machine& machine);

}  // namespace nodefit::provision
