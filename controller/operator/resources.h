#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "nodefit/kube/client.h"

namespace nodefit::controller {

inline const kube::Collection kProfiles{"/apis/nodefit.dev/v1alpha1/noderesourceprofiles"};
inline const kube::Collection kBindings{"/apis/nodefit.dev/v1alpha1/noderesourcebindings"};
inline const kube::Collection kPools{.path = "/apis/nodefit.dev/v1alpha1/machinesets", .spansNamespaces = true};
inline const kube::Collection kMachines{.path = "/apis/nodefit.dev/v1alpha1/machines", .spansNamespaces = true};
inline constexpr std::string_view kBindingKind = "NodeResourceBinding";
inline constexpr const char* kLeasePath = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/nodefit";

/// A command that makes no pool does without the CRDs of pools and Machines.
enum class Crds : std::uint8_t { None, OfSizes, All };

/// Those that the cluster serves. Pools that this user may not list count as not served.
Result<Crds> servedCrds(kube::Client& client);

/// What is amiss with the installed CRDs, each as a sentence with its fix, or "". Both are "" for a user who may not
/// read CRDs.
struct CrdState {
  std::string outdated;
  std::string beingDeleted;
};
Result<CrdState> examineCrds(kube::Client& client);

enum class IfBeingDeleted : std::uint8_t { Refuse, Use };

/// Installs the embedded CRDs, or upgrades older ones, and waits until they are served. Newer ones are left alone.
Result<> installCrds(kube::Client& client, Crds wanted, const std::stop_token& stop,
                     IfBeingDeleted ifBeingDeleted = IfBeingDeleted::Refuse);

/// Deletes the CRDs, and waits until they have gone.
Result<> removeCrds(kube::Client& client, const std::stop_token& stop);

}  // namespace nodefit::controller
