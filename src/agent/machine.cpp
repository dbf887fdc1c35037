#include "machine.h"

#include <algorithm>

#include "cgroups.h"
#include "paths.h"

namespace nodefit::agent {
namespace {

constexpr const char* kWholeMeminfo = "/run/nodefit/proc/meminfo";

/// Such as cpu0 and cpu12.
Words numberedDirectories(const Root& files, std::string_view directory, std::string_view prefix) {
  Words found = files.list(directory);
  std::erase_if(found, [prefix](const std::string& entry) {
    return !nameOf(entry).starts_with(prefix) || !toInteger(nameOf(entry).substr(prefix.size()));
  });
  return found;
}

Words cpuDirectories(const Root& files) { return numberedDirectories(files, "/sys/devices/system/cpu", "cpu"); }
Words numaDirectories(const Root& files) { return numberedDirectories(files, "/sys/devices/system/node", "node"); }

api::CpuSet cpusIn(const Root& files, const std::string& file) {
  return api::CpuSet::parse(files.readWord(file)).value_or(api::CpuSet());
}

api::Bytes hostSwap(const Root& files) {
  api::Bytes total;
  const std::string table = files.read("/proc/swaps");
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> columns = splitAtSpaces(line);
    if (columns.size() > 2) total.value += toInteger(columns[2]).value_or(0) * 1024;
  }
  return total;
}

std::string coverOf(std::string_view file) { return fmt::format("{}/{}", path::kRun, nameOf(file)); }

std::string wholeCopyOf(std::string_view type) { return fmt::format("{}/{}", path::kRun, type); }

}  // namespace

api::Hardware describeMachine(const Root& files) {
  api::Hardware machine{.swap = hostSwap(files)};
  for (const std::string& cpu : cpuDirectories(files)) {
    const api::CpuSet siblings = cpusIn(files, cpu + "/topology/thread_siblings_list");
    if (machine.cpus.includes(siblings)) continue;
    machine.cores.push_back(siblings);
    machine.cpus = machine.cpus | siblings;
  }
  for (const std::string& numaNode : numaDirectories(files)) {
    const api::CpuSet cpus = cpusIn(files, numaNode + "/cpulist");
    if (!cpus.empty()) machine.numaNodes.push_back(cpus);
  }
  return machine;
}

std::string hostMeminfo(const Root& files) {
  return files.read(files.exists(kWholeMeminfo) ? kWholeMeminfo : path::kMeminfo);
}

api::Bytes memoryUnder(const Root& files, const api::KubeletSettings& settings) {
  return settings.memory ? *settings.memory : plan::memoryTotalOf(hostMeminfo(files));
}

std::size_t countedCpus(const Root& files) {
  // Without NUMA directories a kubelet counts every CPU, online or not.
  return numaDirectories(files).empty() ? cpuDirectories(files).size() : ownCpus(files).size();
}

Result<> writeMeminfo(Root& files, const std::string& file, const api::KubeletSettings& settings) {
  return files.writeInPlace(file, plan::meminfoFor(settings, hostMeminfo(files), memoryUse(files)));
}

Result<> showMemory(const System& node, const api::KubeletSettings& settings) {
  const std::string cover = coverOf(path::kMeminfo);
  TRY(writeMeminfo(node.files, cover, settings));
  return isCovered(node.files, path::kMeminfo) ? Result<>() : node.kernel.bind(cover, path::kMeminfo);
}

Result<> updateShownMemory(Root& files, const api::KubeletSettings& settings) {
  const std::string cover = coverOf(path::kMeminfo);
  return settings.memory && files.exists(cover) ? writeMeminfo(files, cover, settings) : Result<>();
}

Result<> showCpus(const System& node) {
  const api::CpuSet own = ownCpus(node.files);
  if (own == cpusIn(node.files, path::kOnlineCpus)) return {};
  TRY(uncover(node, path::kOnlineCpus));
  TRY(node.files.write(coverOf(path::kOnlineCpus), own.text() + "\n"));
  return node.kernel.bind(coverOf(path::kOnlineCpus), path::kOnlineCpus);
}

bool isCovered(const Root& files, const std::string& file) { return files.isSameFile(file, coverOf(file)); }

Result<> uncover(const System& node, const std::string& file) {
  return isCovered(node.files, file) ? node.kernel.unmount(file) : Result<>();
}

Result<> showHost(const System& node) {
  TRY(uncover(node, path::kMeminfo));
  return uncover(node, path::kOnlineCpus);
}

Result<> keepWhole(const System& node, const std::string& type) {
  const std::string copy = wholeCopyOf(type);
  if (!node.files.list(copy).empty()) return {};
  TRY(node.files.makeDirectory(copy));
  return node.kernel.mountFresh(type, copy);
}

Result<> dropWholeCopies(const System& node) {
  for (const std::string& copy : {wholeCopyOf("proc"), wholeCopyOf("sysfs")}) {
    if (!node.files.list(copy).empty()) TRY(node.kernel.unmount(copy));
  }
  return {};
}

}  // namespace nodefit::agent
