#pragma once

#include "nodefit/api/host.h"
#include "nodefit/api/machine.h"

/// What a new kind worker is made from. These functions call no engine.
namespace nodefit::provision {

/// Names the Machine that a container or a volume was made for, by its UID.
inline constexpr const char* kMachineLabel = "nodefit.dev/machine";
inline constexpr const char* kSizeLabel = "nodefit.dev/size";

struct WorkerRequest {
  api::Machine machine;
  api::Limits limits;
  std::string sizeDigest;
};

/// The body that creates a copy of the container that `model` is the inspect reply of. A control plane's own mounts,
/// and every port, are left out.
Json containerSpecFor(const Value& model, const WorkerRequest& request, const api::Host& host);

/// The name of the volume on a container's /var, and whether it was made apart from the container, as on Podman.
struct VarVolume {
  std::string name;
  bool isNamed = false;
};
VarVolume varVolumeOf(const Value& inspected);

/// Where a copy of this container has the host's directories.
std::vector<std::string> copiedMountsOf(const Value& model);

struct JoinRequest {
  std::string modelConfig;  ///< The model's /kind/kubeadm.conf.
  std::string authority;    ///< The cluster's CA, in PEM.
  std::string token;
  api::Machine machine;
  std::vector<std::string> addresses;
  bool isTainted = false;
};

inline constexpr const char* kKubeadmConfigPath = "/kind/kubeadm.conf";
inline constexpr const char* kDiscoveryPath = "/kind/discovery.conf";

struct JoinFiles {
  std::string config;
  std::string discovery;  ///< A kubeconfig, and the only file with the token.
};

/// In the version of kubeadm's API that the model's own file has.
Result<JoinFiles> joinFilesFor(const JoinRequest& request);

}  // namespace nodefit::provision
