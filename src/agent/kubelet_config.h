#pragma once

#include "nodefit/agent/kernel.h"
#include "nodefit/api/kubelet.h"

/// The user's configuration of a kubelet, and our drop-in beside it.
namespace nodefit::agent {

inline constexpr const char* kOwnDropInName = "90-nodefit.conf";
/// The last flag of every kubelet that reads our own directory of drop-ins.
inline constexpr const char* kOwnDirectoryFlag = "--config-dir=/run/nodefit/conf.d";

/// The texts of the kubelet's configuration and then of its drop-ins, without ours.
Words readKubeletConfig(const Root& files, const Words& ownCommand);
std::string kubeletDirectory(const Words& ownCommand);

/// Writes our drop-in into a directory that the kubelet reads already. Gives the flags to add.
Result<Words> writeDropIn(Root& files, const std::string& directory, const api::KubeletSettings& settings,
                          const Words& ownCommand);
/// Only the last --config-dir counts, so a directory of our own takes in the one that it replaces. Gives the flags to
/// add.
Result<Words> writeOwnDirectory(Root& files, const api::KubeletSettings& settings, const Words& ownCommand);

}  // namespace nodefit::agent
