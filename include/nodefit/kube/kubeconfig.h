#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nodefit/document/value.h"
#include "nodefit/http/client.h"

namespace nodefit::kube {

/// A program that prints credentials (client.authentication.k8s.io).
struct ExecPlugin {
  std::vector<std::string> command;
  StringMap environment;
  std::string apiVersion;
  std::string interactiveMode;
  std::string installHint;
  Value cluster;  ///< Present with provideClusterInfo.
};

/// How to reach one API server, and as whom.
struct Connection {
  http::Endpoint endpoint;
  std::string token;
  std::string tokenFile;  ///< Read again every minute. Outranks `token`.
  std::optional<ExecPlugin> exec;
  std::vector<std::string> headers;  ///< Basic authentication and impersonation.
  std::string context;               ///< Its name, if it came from a kubeconfig.
};

/// Finds a cluster as kubectl does: in `path`, else in the files of $KUBECONFIG, else in ~/.kube/config, else from
/// the pod's service account. An empty `context` means the current one.
Result<Connection> loadConnection(const std::string& path, const std::string& context);

/// Reads a kubeconfig that somebody else wrote. Anything that would run a program, read a file of ours or skip TLS
/// verification is refused before any of it is resolved.
Result<Connection> loadUntrustedConnection(const std::string& kubeconfig);

}  // namespace nodefit::kube
