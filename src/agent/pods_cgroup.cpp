#include "pods_cgroup.h"

#include "cgroups.h"
#include "nodefit/plan/node/kubelet_start.h"
#include "paths.h"

namespace nodefit::agent {
namespace {

struct PodsSetting {
  std::string file;
  std::string systemdProperty;  ///< The name under which the kubelet tells systemd of it.
  std::string wanted;           ///< Empty for the kubelet's own.

  [[nodiscard]] std::string foundPath() const { return fmt::format("{}/found-{}", path::kRun, file); }
};

std::vector<PodsSetting> podsSettingsFor(const Root& files, const api::KubeletSettings& settings) {
  const CgroupNames names = cgroupNames(files);
  const bool v1 = names.version == 1;
  const plan::PodsCgroup pods = plan::podsCgroupFor(settings, names.version);
  return {{names.memoryLimit, v1 ? "MemoryLimit" : "MemoryMax", pods.memory ? std::to_string(pods.memory->value) : ""},
          {names.cpuWeight, v1 ? "CPUShares" : "CPUWeight", pods.cpuWeight ? std::to_string(*pods.cpuWeight) : ""}};
}

/// Gives the value that it wrote, or "" if the cgroup had it already.
Result<std::string> applyToPods(Root& files, const std::string& cgroup, const PodsSetting& setting) {
  const std::string file = cgroup + "/" + setting.file;
  const std::string present = files.readWord(file);
  const std::string found = files.readWord(setting.foundPath());
  if (found.empty() && !setting.wanted.empty()) TRY(files.write(setting.foundPath(), present));
  const std::string value = setting.wanted.empty() ? found : setting.wanted;
  const bool changes = !value.empty() && value != present;
  if (changes) TRY(files.overwrite(file, value));
  if (setting.wanted.empty()) TRY(files.remove(setting.foundPath()));
  return changes ? value : "";
}

}  // namespace

Result<> sizePodsCgroup(const System& node, const api::KubeletSettings& settings) {
  std::string slice;
  Words properties;
  for (const PodsSetting& setting : podsSettingsFor(node.files, settings)) {
    const std::optional<std::string> cgroup = findPodsCgroup(node.files, setting.file);
    if (!cgroup) continue;
    const std::string value = TRY(applyToPods(node.files, *cgroup, setting));
    if (value.empty() || !cgroup->ends_with(".slice")) continue;
    slice = nameOf(*cgroup);
    properties.push_back(fmt::format("{}={}", setting.systemdProperty, value == "max" ? "infinity" : value));
  }
  if (properties.empty()) return {};
  // systemd would put its own values back at its next reload.
  properties.insert(properties.begin(), {"systemctl", "set-property", "--runtime", slice});
  TRY(node.kernel.run(properties));
  return {};
}

Result<> rememberPodsCgroup(Root& files, const api::KubeletSettings& unsized) {
  for (const PodsSetting& setting : podsSettingsFor(files, unsized)) {
    if (!setting.wanted.empty()) TRY(files.write(setting.foundPath(), setting.wanted));
  }
  return {};
}

Result<> forgetPodsCgroup(Root& files) {
  for (const PodsSetting& setting : podsSettingsFor(files, {})) TRY(files.remove(setting.foundPath()));
  return {};
}

void readPodsCgroup(const Root& files, api::KubeletState& state) {
  const CgroupNames names = cgroupNames(files);
  if (const auto cgroup = findPodsCgroup(files, names.memoryLimit)) {
    state.podMemoryLimit =
        api::bytesOrUnlimited(toInteger(files.readWord(*cgroup + "/" + names.memoryLimit)).value_or(0));
  }
  if (const auto cgroup = findPodsCgroup(files, names.cpuWeight)) {
    state.podCpuWeight = toInteger(files.readWord(*cgroup + "/" + names.cpuWeight));
  }
}

}  // namespace nodefit::agent
