#pragma once

#include <stop_token>

#include "nodefit/kube/client.h"

namespace nodefit::controller {

inline const kube::Collection kProfiles{"/apis/nodefit.dev/v1alpha1/noderesourceprofiles"};
inline const kube::Collection kBindings{"/apis/nodefit.dev/v1alpha1/noderesourcebindings"};
inline constexpr std::string_view kBindingKind = "NodeResourceBinding";

/// Whether the cluster serves both of our resources.
Result<bool> crdsAreServed(kube::Client& client);

/// Installs the embedded CRDs, or upgrades older ones, and waits until they are served. Newer ones are left alone.
Result<> installCrds(kube::Client& client, const std::stop_token& stop);

}  // namespace nodefit::controller
