#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "nodefit/document/text.h"
#include "nodefit/kube/kubeconfig.h"

namespace nodefit::kube {

struct PluginCredentials {
  std::string token;
  std::string certificate;
  std::string key;
  std::optional<WallTime> expiry;
};

/// Runs the plugin with no shell in between. Its standard error is ours, so that it can prompt.
Result<PluginCredentials> runPlugin(const ExecPlugin& plugin, const std::stop_token& stop);

}  // namespace nodefit::kube
