#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nodefit/api/limits.h"

namespace nodefit::api {

/// What an engine says of itself and its host.
struct Host {
  std::string engineId;
  std::string product;       ///< Such as "Docker 20.10.24".
  std::string architecture;  ///< As Go names it: "amd64" or "arm64".
  int cpuCount = 0;
  Bytes memory;
  int cgroupVersion = 2;
  bool rootless = false;
  std::set<std::string, std::less<>> missingControllers;  ///< Names of limits, and "cpuset".
};

/// What only a look from inside a container tells of the host.
struct Hardware {
  CpuSet cpus;
  std::vector<CpuSet> cores;      ///< Hyper-thread siblings. Empty where unknown.
  std::vector<CpuSet> numaNodes;  ///< Empty where unknown.
  std::optional<Bytes> swap;
};

/// What is in use right now, as far as it can be told. Memory is the working set, as the kubelet counts it.
struct Usage {
  Limits node;
  Limits pods;
  Limits staticPods;
  std::chrono::nanoseconds cpuTime{};  ///< Of the node, since its container started.
};

}  // namespace nodefit::api
