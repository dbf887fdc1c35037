#include "sample.h"

#include <algorithm>

#include "cgroups.h"
#include "disk.h"
#include "launcher.h"
#include "link.h"
#include "nodefit/api/cgroup_text.h"
#include "paths.h"

namespace nodefit::agent {
namespace {

using api::counterIn;

/// What follows `key` in a text, up to one of the ending characters.
std::string_view valueAfter(std::string_view text, std::string_view key, std::string_view endings) {
  const std::size_t start = text.find(key);
  const std::string_view rest = start == std::string_view::npos ? "" : text.substr(start + key.size());
  return rest.substr(0, rest.find_first_of(endings));
}

struct Meters {
  WallTime at;
  std::chrono::microseconds cpuTime{};
  std::int64_t received = 0;
  std::int64_t sent = 0;
};

Meters readMeters(const System& node, bool v1) {
  const auto numberIn = [&node](const std::string& file) { return toInteger(node.files.readWord(file)).value_or(0); };
  const std::string link = fmt::format("/sys/class/net/{}/statistics", kLink);
  const std::int64_t cpuTime = v1 ? numberIn("/sys/fs/cgroup/cpuacct/cpuacct.usage") / 1000
                                  : counterIn(node.files.read("/sys/fs/cgroup/cpu.stat"), "usage_usec");
  return {node.kernel.now(), std::chrono::microseconds(cpuTime), numberIn(link + "/rx_bytes"),
          numberIn(link + "/tx_bytes")};
}

void measureRates(const System& node, bool v1, api::Limits& used) {
  const Meters first = readMeters(node, v1);
  node.kernel.sleep(Duration(200));
  const Meters second = readMeters(node, v1);
  const std::int64_t microseconds = std::max<std::int64_t>((second.at - first.at) / std::chrono::microseconds(1), 1);
  const std::int64_t bytes = std::max(second.received - first.received, second.sent - first.sent);
  used.cpu = api::MilliCpu{(second.cpuTime - first.cpuTime).count() * 1000 / microseconds};
  used.bandwidth = api::BitRate{bytes * 8'000'000 / microseconds};
}

api::Throttling readThrottling(const Root& files, bool v1) {
  const std::string counters = files.read(v1 ? "/sys/fs/cgroup/cpu/cpu.stat" : "/sys/fs/cgroup/cpu.stat");
  const std::int64_t microseconds =
      v1 ? counterIn(counters, "throttled_time") / 1000 : counterIn(counters, "throttled_usec");
  return {counterIn(counters, "nr_periods"), counterIn(counters, "nr_throttled"),
          static_cast<double>(microseconds) / 1e6};
}

/// systemd's names have underscores for the dashes in a UID.
std::string podOfCgroup(std::string_view cgroup) {
  std::string uid(valueAfter(cgroup, cgroup.contains(".slice") ? "-pod" : "/pod", "./"));
  std::ranges::replace(uid, '_', '-');
  return uid;
}

std::vector<api::OomKill> readKills(const System& node, const std::string& containerId) {
  using enum api::OomKill::Cause;
  const std::int64_t uptime = toInteger(cut(node.files.read("/proc/uptime"), '.').first).value_or(0);
  std::vector<api::OomKill> kills;
  // Such as "6,812,5140900,-;oom-kill:constraint=…,oom_memcg=…,task_memcg=…,task=sh,pid=7,uid=0".
  for (const std::string& record : node.kernel.kernelLog(";oom-kill:")) {
    const std::string_view victim = valueAfter(record, "task_memcg=", ",");
    const std::string_view full = valueAfter(record, "oom_memcg=", ",");
    if (!victim.contains(containerId)) continue;
    const std::int64_t loggedAt = toInteger(split(record, ',').at(2)).value_or(0) / 1'000'000;
    const auto causeInNode = podOfCgroup(full).empty() ? NodeSize : PodLimit;
    kills.push_back({std::chrono::seconds(std::max<std::int64_t>(uptime - loggedAt, 0)),
                     std::string(valueAfter(record, ",task=", ",")), podOfCgroup(victim),
                     full.contains(containerId) ? causeInNode : HostMemory});
  }
  return kills;
}

}  // namespace

api::Sample takeSample(const System& node, const std::string& containerId) {
  const Root& files = node.files;
  const bool v1 = cgroupNames(files).version == 1;
  const api::KubeletSettings settings = settingsIn(files, path::kSettings);
  api::Sample sample{.throttling = readThrottling(files, v1)};
  measureRates(node, v1, sample.used);

  const plan::MemoryUse memory = memoryUse(files);
  sample.used.memory = api::workingSet(memory.usage, memory.statistics, v1);
  sample.used.swap = v1 ? api::Bytes{counterIn(memory.statistics, "total_swap")} : memory.swap;
  sample.used.pids = runningPids(files);
  sample.limits.bandwidth = shapedRate(node, settings.bandwidth);
  sample.limits.disk = mountedDisk(files, settings);
  if (sample.limits.disk) sample.used.disk = api::Bytes{sample.limits.disk->value - files.freeSpace(kDiskMount).value};

  for (const char* resource : {"cpu", "memory", "io"}) {
    const std::string percent(
        valueAfter(files.read(fmt::format("/sys/fs/cgroup/{}.pressure", resource)), "some avg10=", " "));
    if (!percent.empty()) sample.stalls[resource] = std::strtod(percent.c_str(), nullptr) / 100;
  }
  sample.kills = readKills(node, containerId);
  return sample;
}

}  // namespace nodefit::agent
