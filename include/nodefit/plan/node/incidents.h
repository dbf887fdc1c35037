#pragma once

#include <string>
#include <vector>

#include "nodefit/api/host.h"
#include "nodefit/api/pod.h"
#include "nodefit/api/sample.h"

/// What a node's limits have done to its pods of late.
namespace nodefit::plan {

struct Incident {
  std::string kind;   ///< "OOMKill", "Eviction" or "StartError".
  std::string cause;  ///< "NodeSize", "PodLimit", "HostMemory" or "Unknown".
  std::string pod;    ///< Its UID if it has gone, and empty for a process of the node's own.
  WallTime at;
  std::string message;  ///< With the command that would help, where one would.
};

/// The pods that cannot start because cgroup v1 allows no CPU limit above their node's.
std::vector<Incident> startErrorsOn(const std::string& node, const api::Limits& limits, const api::Host& host,
                                    const api::Pods& pods);

/// Those of the last hour, oldest first. `pods` include the finished ones.
std::vector<Incident> incidentsOn(const std::string& node, const api::Limits& limits,
                                  const std::vector<api::OomKill>& kills, const api::Pods& pods, WallTime now);

}  // namespace nodefit::plan
