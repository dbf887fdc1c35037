#include "sample.h"

#include <algorithm>

#include "cgroups.h"
#include "enforcer.h"
#include "nodefit/api/cgroup_text.h"
#include "paths.h"
#include "systemd.h"

namespace nodefit::agent {
namespace {

using api::counterIn;

/// What follows `key` in a text, up to one of the ending characters.
std::string_view valueAfter(std::string_view text, std::string_view key, std::string_view endings) {
  const std::size_t start = text.find(key);
  const std::string_view rest = start == std::string_view::npos ? "" : text.substr(start + key.size());
  return rest.substr(0, rest.find_first_of(endings));
}

std::chrono::microseconds cpuTimeOf(const Root& files, bool v1) {
  if (!v1) return std::chrono::microseconds(counterIn(files.read("/sys/fs/cgroup/cpu.stat"), "usage_usec"));
  return std::chrono::microseconds(toInteger(files.readWord("/sys/fs/cgroup/cpuacct/cpuacct.usage")).value_or(0) /
                                   1000);
}

void measureRates(const System& node, bool v1, api::Sample& sample) {
  // No enforcer's sample depends on how the kubelet starts.
  Systemd anyLauncher(node);
  const Enforcers enforcers = enforcersOf(node, anyLauncher);
  for (const auto& enforcer : enforcers) enforcer->beginSample(settingsIn(node.files, path::kSettings), sample);
  const WallTime start = node.kernel.now();
  const std::chrono::microseconds before = cpuTimeOf(node.files, v1);
  node.kernel.sleep(Duration(200));
  const std::int64_t microseconds =
      std::max<std::int64_t>((node.kernel.now() - start) / std::chrono::microseconds(1), 1);
  sample.used.cpu = api::MilliCpu{(cpuTimeOf(node.files, v1) - before).count() * 1000 / microseconds};
  for (const auto& enforcer : enforcers) enforcer->endSample(sample);
}

api::Throttling readThrottling(const Root& files, bool v1) {
  const std::string counters = files.read(v1 ? "/sys/fs/cgroup/cpu/cpu.stat" : "/sys/fs/cgroup/cpu.stat");
  const std::int64_t microseconds =
      v1 ? counterIn(counters, "throttled_time") / 1000 : counterIn(counters, "throttled_usec");
  return {counterIn(counters, "nr_periods"), counterIn(counters, "nr_throttled"),
          static_cast<double>(microseconds) / 1e6};
}

std::vector<api::OomKill> readKills(const System& node, const std::string& containerId) {
  using enum api::OomKill::Cause;
  const std::int64_t uptime = node.kernel.sinceBoot().count();
  std::vector<api::OomKill> kills;
  // Such as "6,812,5140900,-;oom-kill:constraint=…,oom_memcg=…,task_memcg=…,task=sh,pid=7,uid=0".
  for (const std::string& record : node.kernel.kernelLog(";oom-kill:")) {
    const std::string_view victim = valueAfter(record, "task_memcg=", ",");
    const std::string_view full = valueAfter(record, "oom_memcg=", ",");
    if (!victim.contains(containerId)) continue;
    const std::int64_t loggedAt = toInteger(split(record, ',').at(2)).value_or(0) / 1'000'000;
    const auto causeInNode = api::podOfCgroup(full).empty() ? NodeSize : PodLimit;
    kills.push_back({std::chrono::seconds(std::max<std::int64_t>(uptime - loggedAt, 0)),
                     std::string(valueAfter(record, ",task=", ",")), api::podOfCgroup(victim),
                     full.contains(containerId) ? causeInNode : HostMemory});
  }
  return kills;
}

}  // namespace

api::Sample takeSample(const System& node, const std::string& containerId) {
  const Root& files = node.files;
  const bool v1 = cgroupNames(files).version == 1;
  api::Sample sample{.throttling = readThrottling(files, v1)};
  measureRates(node, v1, sample);

  const plan::MemoryUse memory = memoryUse(files);
  sample.used.memory = api::workingSet(memory.usage, memory.statistics, v1);
  sample.used.swap = v1 ? api::Bytes{counterIn(memory.statistics, "total_swap")} : memory.swap;
  sample.used.pids = runningPids(files);

  for (const char* resource : {"cpu", "memory", "io"}) {
    const std::string percent(
        valueAfter(files.read(fmt::format("/sys/fs/cgroup/{}.pressure", resource)), "some avg10=", " "));
    if (!percent.empty()) sample.stalls[resource] = std::strtod(percent.c_str(), nullptr) / 100;
  }
  sample.kills = readKills(node, containerId);
  return sample;
}

}  // namespace nodefit::agent
