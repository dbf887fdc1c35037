#pragma once

#include "nodefit/agent/kernel.h"
#include "nodefit/api/cpuset.h"
#include "nodefit/plan/node/meminfo.h"

namespace nodefit::agent {

/// The names that differ between the two versions of cgroups.
struct CgroupNames {
  int version;
  std::string memoryLimit;
  std::string cpuWeight;
  std::string cpuQuota;
  std::string noLimit;
};

CgroupNames cgroupNames(const Root& files);

/// The directory of the cgroup that holds all pods, in the hierarchy that has this file. Absent until a kubelet makes
/// it.
std::optional<std::string> findPodsCgroup(const Root& files, std::string_view file);
/// The directories below a cgroup, each before those below it.
Words cgroupsBelow(const Root& files, const std::string& cgroup);

plan::MemoryUse memoryUse(const Root& files);
api::Processes runningPids(const Root& files);
/// The CPUs that the node may run on.
api::CpuSet ownCpus(const Root& files);

StringMap readCgroupFiles(const Root& files, const Words& names);
Result<> moveCpusets(Root& files, const api::CpuSet& cpus);

}  // namespace nodefit::agent
