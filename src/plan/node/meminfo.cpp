#include "nodefit/plan/node/meminfo.h"

#include <algorithm>
#include <map>

#include "nodefit/document/text.h"

namespace nodefit::plan {
namespace {

using Numbers = std::map<std::string_view, std::int64_t>;

/// The number after the first word of each line.
Numbers numbersOf(std::string_view text) {
  Numbers numbers;
  for (const std::string_view line : split(text, '\n')) {
    const auto [name, rest] = cut(line, ' ');
    numbers[name] = toInteger(cut(trim(rest), ' ').first).value_or(0);
  }
  return numbers;
}

/// In KiB, by the names of meminfo.
Numbers nodeResources(std::int64_t total, std::int64_t swap, const MemoryUse& use) {
  Numbers statistics = numbersOf(use.statistics);
  // cgroup v1 has each counter for the cgroup alone, and as total_NAME for all below it too.
  const auto kib = [&statistics](std::string_view name) {
    const auto whole = statistics.find(fmt::format("total_{}", name));
    return (whole == statistics.end() ? statistics[name] : whole->second) / 1024;
  };
  const std::int64_t used = std::min(use.usage.value / 1024, total);
  const std::int64_t swapped = use.swap ? use.swap->value / 1024 : kib("swap");
  return {{"MemTotal:", total},
          {"MemFree:", total - used},
          {"MemAvailable:", total - used + std::min(kib("inactive_file"), used)},
          {"Cached:", std::min(kib("cache") + kib("file"), used)},
          {"AnonPages:", kib("rss") + kib("anon")},
          {"Shmem:", kib("shmem")},
          {"Active(anon):", kib("active_anon")},
          {"Active(file):", kib("active_file")},
          {"Inactive(anon):", kib("inactive_anon")},
          {"Inactive(file):", kib("inactive_file")},
          {"Active:", kib("active_anon") + kib("active_file")},
          {"Inactive:", kib("inactive_anon") + kib("inactive_file")},
          {"SwapTotal:", swap},
          {"SwapFree:", swap - std::min(swapped, swap)},
          {"CommitLimit:", (total / 2) + swap}};
}

}  // namespace

std::string meminfoFor(const api::KubeletSettings& settings, std::string_view hostMeminfo, const MemoryUse& use) {
  Numbers host = numbersOf(hostMeminfo);
  Numbers shown = settings.memory ? nodeResources(settings.memory->value / 1024, settings.swap.value / 1024, use)
                                  : nodeResources(host["MemTotal:"], host["SwapTotal:"], use);
  std::string text;
  for (const std::string_view line : split(hostMeminfo, '\n')) {
    if (line.empty()) continue;
    const std::string_view name = cut(line, ' ').first;
    const bool isTheHosts = name.starts_with("Huge") || name == "VmallocTotal:";
    text += fmt::format("{:<18}{:>12}{}\n", name, (isTheHosts ? host : shown)[name], line.ends_with("kB") ? " kB" : "");
  }
  return text;
}

api::Bytes memoryTotalOf(std::string_view meminfo) { return {numbersOf(meminfo)["MemTotal:"] * 1024}; }

}  // namespace nodefit::plan
