#include "k3s.h"

#include <algorithm>

#include "cgroups.h"
#include "enforcer.h"
#include "hosts_file.h"
#include "installation.h"
#include "kubelet_config.h"
#include "machine.h"
#include "nodefit/plan/node/kubelet_start.h"
#include "paths.h"
#include "pods_cgroup.h"
#include "processes.h"
#include "wrapping.h"

namespace nodefit::agent {
namespace {

constexpr const char* kK3sDropIns = "/var/lib/rancher/k3s/agent/etc/kubelet.conf.d";
constexpr const char* kK3sFlags = "/run/nodefit/flags";
constexpr int kKubeletPort = 10'250;

/// k3s hides its own arguments, so they are read from the first process.
Words k3sCommand(const Root& files) { return commandOf(files, 1); }

std::string k3sConfigPath(const Root& files) {
  const Words command = k3sCommand(files);
  if (const auto path = api::flagValue(command, "config")) return *path;
  const auto shortFlag = std::ranges::find(command, "-c");
  if (command.end() - shortFlag > 1 && shortFlag[1].ends_with(".yaml")) return shortFlag[1];
  const std::string environment = files.read("/proc/1/environ");
  for (const std::string_view variable : split(environment, '\0')) {
    if (const auto [name, value] = cut(variable, '='); name == "K3S_CONFIG_FILE") return std::string(value);
  }
  return "/etc/rancher/k3s/config.yaml";
}

}  // namespace

RuntimePaths K3s::runtime() const {
  return {.runc = "/bin/runc",
          .containerdConfig = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml",
          .bundles = "/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io"};
}

api::Restart K3s::howItRestarts() const {
  const bool runsHooks = node_.files.read("/proc/1/cmdline").contains("/bin/k3d-entrypoint.sh");
  return runsHooks ? api::Restart::WithNode : api::Restart::Never;
}

Result<std::string> K3s::obstacle() {
  if (!node_.files.isExecutable(kProgram)) return "its files are not where k3s's own image has them";
  return node_.files.isWritable("/etc") ? "" : "its root is read-only";
}

bool K3s::kubeletRuns() { return listensOn(node_.files, kKubeletPort); }

/// Before 1.32, k3s gives its kubelet flags alone.
bool K3s::hasDropIns() const { return node_.files.exists(fmt::format("{}/00-k3s-defaults.conf", kK3sDropIns)); }

Words K3s::ownCommand() {
  Words flags;
  for (const std::string& argument : api::flagValues(k3sCommand(node_.files), "kubelet-arg")) {
    flags.push_back(api::flagOfKubeletArg(argument));
  }
  // k3s copies the user's own files in there.
  if (hasDropIns()) flags.push_back(fmt::format("--config-dir={}", kK3sDropIns));
  return flags;
}

void K3s::addConfiguration(api::KubeletReport& report) {
  if (!hasDropIns()) report.configFiles.emplace_back("evictionHard: {imagefs.available: 5%, nodefs.available: 5%}");
  const std::string config = k3sConfigPath(node_.files);
  report.k3sFiles.push_back(node_.files.read(config));
  for (const std::string& file : node_.files.list(config + ".d")) {
    const std::string name = lowerCase(file);
    if (name.ends_with(".yaml") || name.ends_with(".yml")) report.k3sFiles.push_back(node_.files.read(file));
  }
}

api::KubeletSettings K3s::startedWith() { return settingsIn(node_.files, path::kStarted); }

bool K3s::showsMemory(api::Bytes memory) { return plan::memoryTotalOf(node_.files.read(path::kMeminfo)) == memory; }

std::vector<OwnFile> K3s::hooksFor(const api::KubeletSettings& settings) {
  return {agentAt(node_.files, kHook, plan::actsAtStart(settings) && howItRestarts() == api::Restart::WithNode)};
}

Result<> K3s::prepareNextStart(const api::KubeletSettings& settings) {
  if (plan::actsAtStart(settings)) return keepWhole(node_, "proc");
  return node_.files.remove(fmt::format("{}/{}", kK3sDropIns, kOwnDropInName));
}

/// On cgroup v2 the kubelet has pinned its pods to the CPUs that it saw at its start.
Result<> K3s::followCpus() {
  const std::string own = ownCpus(node_.files).text();
  if (!isCovered(node_.files, path::kOnlineCpus) || node_.files.readWord(path::kOnlineCpus) == own) return {};
  TRY(uncover(node_, path::kOnlineCpus));
  const std::optional<std::string> pods = findPodsCgroup(node_.files, "cpuset.cpus");
  return pods && cgroupNames(node_.files).version == 2 ? node_.files.overwrite(*pods + "/cpuset.cpus", own)
                                                       : Result<>();
}

Result<> K3s::showSizeLive(const api::KubeletSettings& settings) {
  TRY(followCpus());
  return settings.memory ? showMemory(node_, settings) : uncover(node_, path::kMeminfo);
}

bool K3s::needsDaemon(const api::KubeletSettings& settings) const { return settings.memory || settings.allocatableCpu; }

RestartResult K3s::restartKubelet() {
  // The hook puts the names back, also in a node that is being restored.
  const Result<> saved = saveHostsFile(node_.files);
  const Result<bool> hooked = putFile(node_.files, agentAt(node_.files, kHook, true));
  if (!saved || !hooked) return {Outcome::CannotWrite, (saved ? hooked.error() : saved.error()).message};
  // The engine's stop signal would make the entrypoint drain a server, so that is put to sleep.
  for (const Pid process : allProcesses(node_.files)) {
    if (shortNameOf(node_.files, process) == "k3d-entrypoint.") node_.kernel.signal(process, Signal::Stop);
  }
  return {};
}

Result<> K3s::leaveNothing() {
  TRY(showHost(node_));
  return dropWholeCopies(node_);
}

Result<> K3s::configureKubelet(const api::KubeletSettings& settings) {
  Words command = settings.configuredFlags;
  if (!hasDropIns()) command.emplace_back("--eviction-hard=");  // k3s's own.
  std::ranges::move(ownCommand(), std::back_inserter(command));
  const Words flags = TRY(hasDropIns() ? writeDropIn(node_.files, kK3sDropIns, settings, command)
                                       : writeOwnDirectory(node_.files, settings, command));
  if (flags.empty()) return {};
  TRY(node_.files.write(kK3sFlags, join(flags, " ")));
  return wrap(node_, kProgram);
}

Result<> K3s::boot() {
  std::ignore = restoreHostsFile(node_);
  const api::KubeletSettings settings = settingsIn(node_.files, path::kSettings);
  TRY(node_.files.remove(path::kStarted));
  TRY(prepareNextStart(settings));
  if (settings.empty()) return removeAfterRestore(node_, *this);
  api::KubeletSettings unsized;
  if (settings.memory) unsized.memory = memoryUnder(node_.files, {});
  if (settings.allocatableCpu) unsized.allocatableCpu = api::wholeCpus(countedCpus(node_.files));
  TRY(rememberPodsCgroup(node_.files, unsized));
  if (settings.memory) TRY(showMemory(node_, settings));
  if (settings.allocatableCpu) {
    TRY(keepWhole(node_, "sysfs"));
    TRY(showCpus(node_));
  }
  TRY(configureKubelet(settings));
  TRY(node_.files.write(path::kStarted, settings.text()));
  enforceAll(node_, *this, {settings, settings, Wanted::Moment::KubeletIsStarting});
  return {};
}

Program K3s::prepareK3s(const Words& arguments) {
  Program k3s = realProgram(kProgram, arguments);
  node_.kernel.fallBackTo(k3s);
  // k3d's entrypoint runs kubectl at the same moment, and that must leave the wrapping alone.
  const bool startsNode =
      arguments.size() > 1 && nameOf(arguments[0]) == "k3s" && (arguments[1] == "server" || arguments[1] == "agent");
  if (!startsNode) return k3s;
  const std::string flags = node_.files.read(kK3sFlags);
  for (const std::string_view flag : splitAtSpaces(flags)) {
    // With the +, k3s repeats a flag of its own where it would replace it.
    const auto [name, value] = cut(flag.substr(2), '=');
    k3s.arguments.push_back(fmt::format("--kubelet-arg={}+={}", name, value));
  }
  std::ignore = unwrap(node_, kProgram);
  return k3s;
}

}  // namespace nodefit::agent
