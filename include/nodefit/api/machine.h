#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "nodefit/api/size.h"

namespace nodefit::api {

/// What an engine says of itself and its host.
struct Host {
  std::string engineId;
  std::string product;  ///< Such as "Docker 20.10.24".
  int cpuCount = 0;
  Bytes memory;
  int cgroupVersion = 2;
  bool rootless = false;
  struct Controllers {
    bool cpu = true;
    bool cpuset = true;
    bool memory = true;
    bool swap = true;
    bool pids = true;
  } controllers;
};

/// What only a look from inside a container tells of the host.
struct Machine {
  CpuSet cpus;
  std::vector<CpuSet> cores;      ///< Hyper-thread siblings. Empty where unknown.
  std::vector<CpuSet> numaNodes;  ///< Empty where unknown.
  std::optional<Bytes> swap;
};

/// What a node container uses right now. Memory is the working set, as the kubelet counts it.
struct Usage {
  Bytes memory;
  std::optional<Bytes> podMemory;
  Processes processes;
  std::chrono::nanoseconds cpuTime{};  ///< Since the container started.
};

/// The machine that a kubelet is to be shown. Empty settings leave it as it was found.
struct KubeletSettings {
  std::optional<MilliCpu> allocatableCpu;
  std::optional<CpuSet> cpus;
  std::optional<Bytes> memory;
  Bytes swap;
  Bytes reservedMemory;
  Bytes evictionMemory;
  std::optional<Bytes> allocatableStorage;
  std::optional<std::int64_t> maxPods;
  std::string swapBehavior;

  /// The settings file inside the node: KEY=VALUE lines, or "" for empty settings.
  [[nodiscard]] std::string text() const;
};

/// What was found on looking at a node's kubelet.
struct KubeletState {
  std::string obstacle;             ///< Why it cannot be synced. Empty if it can.
  std::string settings;             ///< The text of the settings that it was last given.
  bool outdated = false;            ///< Our files are in the node, but the running kubelet does not reflect them.
  Bytes disk = Bytes::unlimited();  ///< The size of the file system that it counts as ephemeral storage.
};

}  // namespace nodefit::api
