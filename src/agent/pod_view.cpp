#include "pod_view.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "allocations.h"
#include "cgroups.h"
#include "machine.h"
#include "nodefit/api/cgroup_text.h"

namespace nodefit::agent {
namespace {

constexpr const char* kPodMeminfo = "/run/nodefit/pod-meminfo";
/// A record for each lent limit: a container's cgroup file, and what we last left in it.
constexpr const char* kViewers = "/run/nodefit/viewers";

/// By the name of the cgroup file.
StringMap limitsToLend(const Root& files, const api::KubeletSettings& settings) {
  constexpr std::int64_t kLargestPage = 65'536;
  const CgroupNames names = cgroupNames(files);
  StringMap limits{{names.memoryLimit, names.noLimit}, {names.cpuQuota, names.noLimit}};
  if (settings.podView && settings.memory) {
    limits[names.memoryLimit] = std::to_string(settings.memory->value / kLargestPage * kLargestPage);
  }
  if (settings.podViewCpu) limits[names.cpuQuota] = std::to_string(settings.podViewCpu->value * 100);
  return limits;
}

std::string limitIn(const Root& files, std::string_view file) {
  return std::string(cut(files.readWord(file), ' ').first);
}

bool isNoLimit(const std::string& limit) { return api::bytesOrUnlimited(toInteger(limit).value_or(0)).isUnlimited(); }

/// A limit other than the one that we left is the pod's own. systemd lifts ours at each reload, so it is lent again.
Result<> lendLimit(Root& files, const std::string& record, const StringMap& limits) {
  const std::string recorded = files.readWord(record);
  const auto [file, lastLent] = cut(recorded, ' ');
  const auto wanted = limits.find(nameOf(file));
  if (wanted == limits.end()) return {};
  const std::string present = limitIn(files, file);
  const bool isThePodsOwn = present != lastLent && !isNoLimit(present);
  if (present.empty() || isThePodsOwn) return files.remove(record);
  if (present == wanted->second || (isNoLimit(present) && isNoLimit(wanted->second))) return {};
  // The kernel refuses a limit below what is in use. It is tried again at the next round.
  if (!files.overwrite(file, wanted->second)) return {};
  return files.write(record, fmt::format("{} {}\n", file, limitIn(files, file)));
}

/// A container that is resized in place to have a CPU limit gets it here. The kubelet lowers the pod's cgroup first,
/// and cgroup v1 refuses that while the container has more.
Result<> giveWayToOwnCpuLimit(Root& files, const std::string& record, const std::string& bundles) {
  const auto [containerId, name] = cut(nameOf(record), '-');
  if (name != "cpu.cfs_quota_us") return {};
  const Value specification = jsonIn(files, fmt::format("{}/{}/config.json", bundles, containerId));
  const auto [byContainer, ownName] = allocationsOf(files, specification);
  const auto limit = api::Quantity::parse(byContainer[ownName]["limits"]["cpu"].text());
  // A pod's pause container never has a limit of its own, and looks at none.
  const bool isPause = specification["annotations"]["io.kubernetes.cri.container-type"].text() == "sandbox";
  if (!limit && !isPause) return {};
  const std::int64_t quota = limit ? std::max<std::int64_t>(api::MilliCpu::of(*limit).value * 100, 1000) : -1;
  const std::string recorded = files.readWord(record);
  // The kernel refuses a limit above the node's, and so it will the kubelet.
  if (!files.overwrite(cut(recorded, ' ').first, std::to_string(quota))) return {};
  return files.remove(record);
}

std::optional<std::string> findContainerCgroup(const Root& files, const std::string& parent, const std::string& id) {
  const bool isOfPod = !api::podOfCgroup(parent).empty();
  for (const std::string& entry : files.list(parent)) {
    if (isOfPod && nameOf(entry).contains(id)) return entry;
    if (isOfPod || !files.isDirectory(entry)) continue;
    if (auto found = findContainerCgroup(files, entry, id)) return found;
  }
  return std::nullopt;
}

}  // namespace

Result<> PodView::updateLentLimits(const api::KubeletSettings& settings) {
  const StringMap limits = limitsToLend(files_, settings);
  for (const std::string& record : files_.list(kViewers)) {
    TRY(giveWayToOwnCpuLimit(files_, record, launcher_.runtime().bundles));
    TRY(lendLimit(files_, record, limits));
  }
  return {};
}

Result<> PodView::apply(const Wanted& wanted) {
  TRY(updateLentLimits(wanted.settings));
  return writeMeminfo(files_, kPodMeminfo, wanted.settings);
}

Result<> PodView::remove(const Wanted& wanted) {
  if (!files_.exists(kPodMeminfo)) return {};
  TRY(updateLentLimits(wanted.settings));
  // Running containers keep their mount.
  TRY(files_.overwrite(kPodMeminfo, hostMeminfo(files_)));
  TRY(files_.removeAll(kViewers));
  return files_.remove(kPodMeminfo);
}

bool PodView::readBack(const Wanted& wanted, api::KubeletState& /*state*/) {
  return files_.exists(kPodMeminfo) == isWanted(wanted);
}

bool addPodView(const Root& files, Json& specification) {
  if (!files.exists(kPodMeminfo)) return false;
  Json& mounts = specification["mounts"];
  const auto proc = std::ranges::find_if(mounts, [](const Json& mount) {
    return mount.value("destination", "") == "/proc" && mount.value("type", "") == "proc";
  });
  if (proc == mounts.end()) return false;
  Json added = Json::array({{{"destination", "/proc/meminfo"},
                             {"type", "bind"},
                             {"source", kPodMeminfo},
                             {"options", {"bind", "ro", "nosuid", "nodev", "noexec"}}}});
  // A mount over a file of /proc stops a user namespace from mounting its own, unless one whole /proc is left
  // somewhere. A container whose /proc is masked could not do that before, and must not gain it.
  const bool isMasked = !specification.value("/linux/maskedPaths"_json_pointer, Json::array()).empty();
  if (!isMasked) {
    added.push_back({{"destination", "/.nodefit/proc"},
                     {"type", "proc"},
                     {"source", "proc"},
                     {"options", {"nosuid", "nodev", "noexec"}}});
  }
  mounts.insert(proc + 1, added.begin(), added.end());
  return true;
}

Result<> lendLimitsTo(Root& files, const std::string& containerId, const api::KubeletSettings& settings) {
  if (!settings.podView) return {};
  const StringMap limits = limitsToLend(files, settings);
  for (const auto& [name, limit] : limits) {
    const std::optional<std::string> pods = findPodsCgroup(files, name);
    const std::optional<std::string> cgroup = pods ? findContainerCgroup(files, *pods, containerId) : std::nullopt;
    if (!cgroup) continue;
    const std::string record = fmt::format("{}/{}-{}", kViewers, containerId, name);
    TRY(files.write(record, fmt::format("{}/{} none\n", *cgroup, name)));
    TRY(lendLimit(files, record, limits));
  }
  return {};
}

}  // namespace nodefit::agent
