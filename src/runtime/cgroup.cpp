#include "cgroup.h"

#include <algorithm>
#include <array>

#include "nodefit/api/cgroup_text.h"
#include "nodefit/document/file.h"
#include "nodefit/runtime/agent_client.h"

namespace nodefit::runtime {
namespace {

constexpr std::string_view kCgroupMount = "/sys/fs/cgroup/";

/// Contents by name. On v1 a name begins with its controller's directory.
class CgroupFiles {
 public:
  static Result<CgroupFiles> read(const Engine& engine, const Container& container,
                                  const std::vector<std::string>& names) {
    CgroupFiles files;
    files.readLocally(container, engine.host().cgroupVersion, names);
    if (files.contents_.empty()) files.contents_ = TRY(askAgent(engine, container, api::ReadCgroup{names}));
    if (files.contents_.empty()) return fail(ErrorKind::NotFound, "cannot read the cgroup of {}", container.name);
    return files;
  }

  [[nodiscard]] bool has(std::string_view name) const { return contents_.contains(name); }
  [[nodiscard]] std::string_view text(std::string_view name) const {
    return has(name) ? trim(contents_.find(name)->second) : "";
  }
  /// -1 for "max", and for a file that is absent.
  [[nodiscard]] std::int64_t number(std::string_view name) const { return toInteger(text(name)).value_or(-1); }

  [[nodiscard]] std::int64_t statistic(std::string_view name, std::string_view key) const {
    return api::counterIn(text(name), key);
  }

 private:
  /// The container's cgroup is the part of its first process's path that ends in its ID. That also proves that the
  /// process is the container's, and not one with the same number on another machine or in another namespace.
  static std::string cgroupOf(const Container& container, std::string_view memberships, std::string_view controller) {
    for (const std::string_view line : split(memberships, '\n')) {
      const auto [controllers, path] = cut(cut(line, ':').second, ':');
      const auto id = path.find(container.id);
      if (id != std::string_view::npos &&
          (controllers == controller || std::ranges::count(split(controllers, ','), controller) > 0)) {
        // With systemd, crun puts the container and its limits one level further down.
        constexpr std::string_view kSubgroup = "/container";
        const auto end = std::min(path.find('/', id), path.size());
        const bool nested = path.substr(end, path.find('/', end + 1) - end) == kSubgroup;
        return std::string(path.substr(0, end + (nested ? kSubgroup.size() : 0)));
      }
    }
    return "";
  }

  void readLocally(const Container& container, int version, const std::vector<std::string>& names) {
    const std::string memberships = readFile(fmt::format("/proc/{}/cgroup", container.pid)).value_or("");
    for (const std::string_view name : names) {
      const auto [controller, file] = version == 1 ? cut(name, '/') : std::pair(std::string_view(), name);
      const std::string cgroup = cgroupOf(container, memberships, controller);
      if (cgroup.empty()) continue;
      if (auto text = readFile(fmt::format("{}{}{}/{}", kCgroupMount, controller, cgroup, file))) {
        contents_.emplace(name, *text);
      }
    }
  }

  StringMap contents_;
};

/// Where a cgroup's use is told. A group is "" for the node's own, and otherwise ends in a slash.
struct UsageFiles {
  bool v1;

  [[nodiscard]] std::string memory(const std::string& group) const {
    return v1 ? "memory/" + group + "memory.usage_in_bytes" : group + "memory.current";
  }
  [[nodiscard]] std::string memoryDetails(const std::string& group) const {
    return (v1 ? "memory/" : "") + group + "memory.stat";
  }
  [[nodiscard]] std::string pids(const std::string& group) const {
    return (v1 ? "pids/" : "") + group + "pids.current";
  }
  /// On v1 it is among the details.
  [[nodiscard]] static std::string swap() { return "memory.swap.current"; }
  [[nodiscard]] std::string cpuTime() const { return v1 ? "cpuacct/cpuacct.usage" : "cpu.stat"; }
};

/// With and without kind's cgroupRoot.
std::vector<std::string> cgroupsOf(const std::vector<std::string>& names) {
  std::vector<std::string> groups = api::kubeletCgroups("", names);
  std::ranges::move(api::kubeletCgroups("kubelet", names), std::back_inserter(groups));
  return groups;
}

std::vector<std::string> cgroupsOfStaticPods(const api::Pods& pods) {
  std::vector<std::string> groups;
  for (const api::Pod& pod : pods) {
    const bool isHash = pod.uid.find_first_not_of("0123456789abcdef") == std::string::npos;
    if (pod.kind != api::Pod::Kind::Static || !isHash) continue;
    const std::string name = "pod" + pod.uid;
    for (const auto& found : {cgroupsOf({"kubepods", name}), cgroupsOf({"kubepods", "burstable", name}),
                              cgroupsOf({"kubepods", "besteffort", name})}) {
      groups.insert(groups.end(), found.begin(), found.end());
    }
  }
  return groups;
}

/// The sum over those of these groups that exist.
api::Limits useOf(const CgroupFiles& files, const UsageFiles& paths, const std::vector<std::string>& groups) {
  api::Limits use;
  for (const std::string& group : groups) {
    if (!files.has(paths.memory(group))) continue;
    const api::Bytes workingSet =
        api::workingSet({files.number(paths.memory(group))}, files.text(paths.memoryDetails(group)), paths.v1);
    const std::int64_t processes = std::max<std::int64_t>(files.number(paths.pids(group)), 0);
    use.memory = api::Bytes{use.memory.value_or(api::Bytes{}).value + workingSet.value};
    use.pids = api::Processes{use.pids.value_or(api::Processes{}).value + processes};
  }
  return use;
}

}  // namespace

Result<api::Limits> readCgroupLimits(const Engine& engine, const Container& container) {
  const bool v1 = engine.host().cgroupVersion == 1;
  const std::string quota = v1 ? "cpu/cpu.cfs_quota_us" : "cpu.max";
  const std::string period = "cpu/cpu.cfs_period_us";
  const std::string memory = v1 ? "memory/memory.limit_in_bytes" : "memory.max";
  const std::string swap = v1 ? "memory/memory.memsw.limit_in_bytes" : "memory.swap.max";
  const std::string pids = v1 ? "pids/pids.max" : "pids.max";
  const std::string cpus = v1 ? "cpuset/cpuset.cpus" : "cpuset.cpus.effective";
  std::vector names{quota, memory, swap, pids, cpus};
  if (v1) names.push_back(period);
  const CgroupFiles files = TRY(CgroupFiles::read(engine, container, names));

  api::Limits limits;
  if (files.has(quota)) {
    const auto [first, second] = cut(files.text(quota), ' ');
    limits.cpu = cpuOfQuota(toInteger(first).value_or(-1), v1 ? files.number(period) : toInteger(second).value_or(0));
  }
  if (files.has(memory)) {
    limits.memory = api::bytesOrUnlimited(files.number(memory));
    const bool swapIsOwnResource = !v1 && !limits.memory->isUnlimited();
    const api::Bytes nodeResource = files.number(swap) == 0 ? api::Bytes{} : api::bytesOrUnlimited(files.number(swap));
    limits.swap = swapIsOwnResource ? nodeResource : swapOf(*limits.memory, nodeResource);
    if (!files.has(swap) && !limits.memory->isUnlimited()) limits.swap = api::Bytes{};  // The kernel does not count it.
  }
  if (files.has(pids)) {
    limits.pids = files.number(pids) < 0 ? api::Processes::unlimited() : api::Processes{files.number(pids)};
  }
  if (files.has(cpus)) limits.cpus = TRY(api::CpuSet::parse(files.text(cpus)));
  return limits;
}

Result<api::Usage> readCgroupUsage(const Engine& engine, const Container& container, const api::Pods& pods) {
  const UsageFiles paths{engine.host().cgroupVersion == 1};
  const std::vector<std::string> podGroups = cgroupsOf({"kubepods"});
  const std::vector<std::string> staticGroups = cgroupsOfStaticPods(pods);
  std::vector names{paths.cpuTime(), UsageFiles::swap()};
  for (const auto& groups : {std::vector<std::string>{""}, podGroups, staticGroups}) {
    for (const std::string& group : groups) {
      names.insert(names.end(), {paths.memory(group), paths.memoryDetails(group), paths.pids(group)});
    }
  }
  const CgroupFiles files = TRY(CgroupFiles::read(engine, container, names));
  if (!files.has(paths.memory(""))) {
    return fail(ErrorKind::NotFound, "cannot read the memory cgroup of {}", container.name);
  }
  const std::int64_t nanoseconds =
      paths.v1 ? files.number(paths.cpuTime()) : files.statistic(paths.cpuTime(), "usage_usec") * 1000;
  api::Limits whole = useOf(files, paths, {""});
  const std::int64_t swapped =
      paths.v1 ? files.statistic(paths.memoryDetails(""), "total_swap") : files.number(UsageFiles::swap());
  whole.swap = api::Bytes{std::max<std::int64_t>(swapped, 0)};
  return api::Usage{.node = whole,
                    .pods = useOf(files, paths, podGroups),
                    .staticPods = useOf(files, paths, staticGroups),
                    .cpuTime = std::chrono::nanoseconds(nanoseconds)};
}

}  // namespace nodefit::runtime
