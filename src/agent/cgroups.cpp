#include "cgroups.h"

#include <algorithm>

#include "nodefit/api/cgroup_text.h"
#include "paths.h"

namespace nodefit::agent {
namespace {

constexpr const char* kCgroups = "/sys/fs/cgroup";

bool isCgroupV2(const Root& files) { return files.exists("/sys/fs/cgroup/cgroup.controllers"); }

/// A pod that ends meanwhile takes its cgroup with it.
Result<> assignCpus(Root& files, const Words& cgroups, const std::string& cpus) {
  for (const std::string& cgroup : cgroups) {
    Result<> written = files.overwrite(cgroup + "/cpuset.cpus", cpus);
    if (!written && files.isDirectory(cgroup)) return written;
  }
  return {};
}

}  // namespace

CgroupNames cgroupNames(const Root& files) {
  if (isCgroupV2(files)) return {2, "memory.max", "cpu.weight", "cpu.max", "max"};
  return {1, "memory.limit_in_bytes", "cpu.shares", "cpu.cfs_quota_us", "-1"};
}

std::optional<std::string> findPodsCgroup(const Root& files, std::string_view file) {
  const std::string top = isCgroupV2(files) ? kCgroups : fmt::format("{}/{}", kCgroups, cut(file, '.').first);
  Words roots{""};
  for (const std::string& entry : files.list(top)) roots.emplace_back(cut(nameOf(entry), '.').first);
  for (const std::string& root : roots) {
    for (const std::string& cgroup : api::kubeletCgroups(root, {"kubepods"})) {
      const std::string path = fmt::format("{}/{}{}", top, cgroup, file);
      if (files.exists(path)) return std::string(directoryOf(path));
    }
  }
  return std::nullopt;
}

Words cgroupsBelow(const Root& files, const std::string& cgroup) {
  Words found;
  for (const std::string& entry : files.list(cgroup)) {
    if (!files.isDirectory(entry)) continue;
    found.push_back(entry);
    std::ranges::move(cgroupsBelow(files, entry), std::back_inserter(found));
  }
  return found;
}

plan::MemoryUse memoryUse(const Root& files) {
  const auto bytesIn = [&files](const char* path) { return api::Bytes{toInteger(files.readWord(path)).value_or(0)}; };
  if (!isCgroupV2(files)) {
    return {.usage = bytesIn("/sys/fs/cgroup/memory/memory.usage_in_bytes"),
            .statistics = files.read("/sys/fs/cgroup/memory/memory.stat")};
  }
  return {.usage = bytesIn("/sys/fs/cgroup/memory.current"),
          .statistics = files.read("/sys/fs/cgroup/memory.stat"),
          .swap = bytesIn("/sys/fs/cgroup/memory.swap.current")};
}

api::Processes runningPids(const Root& files) {
  const char* file = isCgroupV2(files) ? "/sys/fs/cgroup/pids.current" : "/sys/fs/cgroup/pids/pids.current";
  return {toInteger(files.readWord(file)).value_or(0)};
}

api::CpuSet ownCpus(const Root& files) {
  for (const char* file :
       {"/sys/fs/cgroup/cpuset.cpus.effective", "/sys/fs/cgroup/cpuset/cpuset.effective_cpus", path::kOnlineCpus}) {
    if (files.exists(file)) return api::CpuSet::parse(files.readWord(file)).value_or(api::CpuSet());
  }
  return {};
}

StringMap readCgroupFiles(const Root& files, const Words& names) {
  StringMap contents;
  for (const std::string& name : names) {
    std::string text = files.read(fmt::format("{}/{}", kCgroups, name));
    if (!text.empty()) contents.emplace(name, std::move(text));
  }
  return contents;
}

Result<> moveCpusets(Root& files, const api::CpuSet& cpus) {
  const std::string top = "/sys/fs/cgroup/cpuset";
  // A child's CPUs must lie within its parent's, so all grow from the top, and then shrink from the bottom.
  TRY(assignCpus(files, cgroupsBelow(files, top), files.readWord(top + "/cpuset.cpus")));
  Words deepestFirst = cgroupsBelow(files, top);
  std::ranges::reverse(deepestFirst);
  return assignCpus(files, deepestFirst, cpus.text());
}

}  // namespace nodefit::agent
