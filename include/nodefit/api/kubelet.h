#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "nodefit/api/limits.h"
#include "nodefit/document/value.h"

namespace nodefit::api {

/// What we tell a node of its size. Empty settings leave it as it was found.
struct KubeletSettings {
  std::optional<MilliCpu> allocatableCpu;
  std::optional<CpuSet> cpus;
  std::optional<Bytes> memory;
  Bytes swap;
  Bytes reservedMemory;
  Bytes evictionMemory;
  bool dropsMemoryThresholds = false;  ///< The user's other memory thresholds, which would leave pods no room.
  std::optional<Bytes> allocatableStorage;
  Bytes diskThreshold;  ///< With no disk of its own, this is the user's nodefs.available.
  std::optional<Processes> pids;
  Limits limits;  ///< Those that the agent enforces.
  std::optional<std::int64_t> maxPods;
  std::string swapBehavior;
  /// The flags that k3s's configuration gives its kubelet, as far as they bear on size. The agent reads no YAML.
  std::vector<std::string> configuredFlags;
  bool liftsTaskLimit = false;  ///< systemd would give each unit and container 15% of the node's pids.
  bool podView = false;
  std::optional<MilliCpu> podViewCpu;  ///< The limit that is lent to containers that have none.
  bool mayRestartNode = false;         ///< Kept in the node, so that a restore knows of it too.

  /// Reads what `text` writes, and passes over what it does not know.
  static KubeletSettings parse(std::string_view text);
  /// The settings file inside the node: KEY=VALUE lines, or "" for empty settings.
  [[nodiscard]] std::string text() const;
  /// The part that a kubelet is started with.
  [[nodiscard]] KubeletSettings forKubelet() const;
  [[nodiscard]] bool empty() const { return *this == KubeletSettings{}; }
  bool operator==(const KubeletSettings&) const = default;
};

/// An eviction threshold as a kubelet takes it: a quantity, or a percentage.
struct Threshold {
  std::string text;

  [[nodiscard]] Bytes of(Bytes capacity) const;
};

/// The user's own kubelet settings that bear on size, from its files and its flags together.
struct KubeletConfig {
  std::string reservedCpus;
  bool staticCpuManager = false;
  bool strictCpuReservation = false;
  std::optional<Bytes> staticMemoryReservation;  ///< The sum of reservedMemory, under the Static memory manager.
  Threshold hardMemory;
  Threshold softMemory;
  Threshold memoryReclaim;
  std::vector<Threshold> allocatableMemory;  ///< Hard and soft.
  Threshold hardDisk;
  std::set<std::string> enforced{"pods"};  ///< enforceNodeAllocatable.
  bool countsStorage = true;
  bool swapGate = true;
  bool limitedSwap = false;
  std::optional<bool> userNamespaceGate;
  std::int64_t idsPerPod = 65'536;
  bool recordsRequests = true;  ///< Whether it keeps its containers' requests in a file, as in-place resizing makes it.
  std::vector<std::string> configuredFlags;  ///< As in the settings.
};

/// `files` are the configuration and then its drop-ins, in order. Flags outrank them.
KubeletConfig decodeKubeletConfig(std::span<const Value> files, std::span<const std::string> commandLine);

/// The kubelet's flags that the `kubelet-arg` of k3s's configuration and its drop-ins come to.
std::vector<std::string> kubeletFlagsOfK3s(std::span<const Value> files);

/// What it takes to start a kubelet anew with our settings.
enum class Restart : std::uint8_t {
  Alone,     ///< Its pods keep running.
  WithNode,  ///< It is part of the container's main process.
  Never,     ///< Likewise, and nothing of ours runs when that starts.
};

inline constexpr const char* kDiskEnforcer = "disk";

/// What was found on looking at a node's kubelet.
struct KubeletState {
  std::string obstacle;  ///< Why it cannot be synced. Empty if it can.
  std::string readOnly;  ///< A directory that our files cannot be written to, if there is one.
  Restart restart = Restart::Alone;
  KubeletSettings settings;  ///< Those that it was last given.
  KubeletSettings started;   ///< Those that it started with, from which it still computes its Node's resources.
  /// The enforcers that do not read back as the settings say. Straight after a change, each has its error.
  StringMap drifted;
  std::string lastError;     ///< Of a kubelet that is not healthy.
  std::string runcObstacle;  ///< Why the agent cannot stand in front of its runc. Empty if it can.
  bool interrupted = false;  ///< A change of our files did not finish.
  bool outdated = false;     ///< Our files are another release's, or its unit's command line has changed.
  bool healthy = false;
  std::optional<std::chrono::seconds> restartedAgo;  ///< By us.
  Bytes disk = Bytes::unlimited();                   ///< The file system that it counts as ephemeral storage.
  KubeletConfig config;
  std::optional<Bytes> podMemoryLimit;  ///< What it enforces, read from its pods' cgroup.
  std::optional<std::int64_t> podCpuWeight;
  Limits enforced;         ///< The agent's limits, as the kernel has them.
  bool movesDisk = false;  ///< The node has just started, and its disk is not in place yet.
  std::string diskError;   ///< Why it could not be moved then.
};

/// What is looked at only before a node gets one of the agent's limits, or another disk.
struct Preflight {
  std::string obstacle;  ///< With its fix.
  Bytes diskInUse;
  Bytes freeOnHost;
  std::int64_t fileCount = 0;
};

/// A quick probe of a kubelet.
struct KubeletHealth {
  bool healthy = false;
  std::optional<bool> hasReadPods;  ///< From the API server, since it started. Absent where no pod can show that.
};

/// A change of our files in a node. Empty settings take them away.
struct KubeletChange {
  KubeletSettings settings;
  bool restart = true;        ///< Otherwise all that can take effect under the running kubelet does.
  bool onTrial = false;       ///< The node has just been given less, so a change that drags on means that it starves.
  bool restartsNode = false;  ///< In the place of the kubelet alone.
};

}  // namespace nodefit::api
