#pragma once

#include "nodefit/api/agent.h"

/// Where the agent keeps its files. Released nodes have these names.
namespace nodefit::agent::path {

inline constexpr const char* kSelf = "/proc/self/exe";
inline constexpr const char* kMeminfo = "/proc/meminfo";
inline constexpr const char* kOnlineCpus = "/sys/devices/system/cpu/online";
inline constexpr const char* kDevicePlugins = "/var/lib/kubelet/device-plugins";
inline constexpr const char* kKubeletSocket = "/var/lib/kubelet/device-plugins/kubelet.sock";
inline constexpr const char* kContainerdSocket = "/run/containerd/containerd.sock";

/// What outlasts a restart of the node.
inline constexpr const char* kHome = "/etc/nodefit";
inline constexpr const char* kAgent = api::kInstalledAgentPath;
inline constexpr const char* kSettings = api::kSettingsPath;
/// Is there during a change. It is empty, so that a node with a full disk can be restored.
inline constexpr const char* kUnfinished = "/etc/nodefit/unfinished";

/// What lasts as long as the node runs.
inline constexpr const char* kRun = "/run/nodefit";
inline constexpr const char* kStarted = "/run/nodefit/started";      ///< The settings that the kubelet started with.
inline constexpr const char* kRestarted = "/run/nodefit/restarted";  ///< Its time is that of our last restart.
inline constexpr const char* kDaemon = "/run/nodefit/follower";      ///< Its process ID.

}  // namespace nodefit::agent::path
