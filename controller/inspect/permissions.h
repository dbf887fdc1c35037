#pragma once

#include <string>
#include <vector>

#include "nodefit/kube/client.h"

namespace nodefit::commands {

/// Each reads like "patch nodes/status".
struct MissingPermissions {
  std::vector<std::string> needed;    ///< By the operator: the rules of manifests/rbac.yaml.
  std::vector<std::string> optional;  ///< Only by commands that store profiles, install or uninstall.
};

Result<MissingPermissions> findMissingPermissions(kube::Client& client);

}  // namespace nodefit::commands
