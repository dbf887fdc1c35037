#include "fake_node.h"

#include <unistd.h>

#include <algorithm>

namespace nodefit::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kUnit = "/etc/systemd/system/kubelet.service";
constexpr const char* kSocket = "/var/lib/kubelet/device-plugins/kubelet.sock";
constexpr const char* kContainerdSocket = "/run/containerd/containerd.sock";
constexpr const char* kDiskAgent = "/var/lib/nodefit-disk/agent";
constexpr const char* kHidden = "/.hidden";

std::string newDirectory() {
  std::string name = fs::canonical(fs::temp_directory_path()) / "fake-node-XXXXXX";
  return mkdtemp(name.data());
}

bool isAtOrBelow(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) && (path.size() == directory.size() || path[directory.size()] == '/');
}

}  // namespace

FakeNode::FakeNode() : Root(newDirectory()) {
  put("/proc/self/exe", kAgentBytes);
  put("/proc/meminfo", kHostMeminfo);
  put("/proc/loadavg", "0.1 0.1 0.1 1/99 7\n");
  put("/proc/sys/kernel/pid_max", "4194304\n");
  put("/proc/net/unix", fmt::format("0: {}\n", kSocket));
  put("/sys/fs/cgroup/cgroup.controllers", "cpu memory");
  put("/sys/fs/cgroup/kubepods/memory.max", "max");
  put("/sys/fs/cgroup/kubepods/cpu.weight", "157");
  put("/sys/fs/cgroup/kubepods/pids.max", "max");
  put("/sys/devices/system/cpu/online", "0-3\n");
  put("/sys/devices/system/node/node0/cpulist", "0-3\n");
  put("/dev/loop-control", "");
  put("/usr/bin/kubelet", "kubelet");
  put("/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db", "images");
  put("/var/lib/kubelet/pods/uid/etc-hosts", "hosts");
  put(kRunc, "runc");
  put(kUnit, "[Service]\nExecStart=/usr/bin/kubelet \\\n# A comment.\n  --max-pods=50\n");
  loadUnit();
  startContainerd();
  startKubelet();
}

FakeNode::~FakeNode() { std::ignore = agent::Root("").removeAll(Root::pathOf("")); }

void FakeNode::put(std::string_view path, std::string_view text) { Root::replace(path, text, kExecutable).value(); }

void FakeNode::putFromOutside(std::string_view path, std::string_view text) {
  agent::Root(Root::pathOf("")).write(path, text).value();
  // The file keeps the time that it had where it came from.
  fs::last_write_time(Root::pathOf(path), fs::file_time_type::clock::now() - std::chrono::hours(24));
}

void FakeNode::putCommand(agent::Pid process, const api::Words& words) {
  put(fmt::format("/proc/{}/cmdline", process), join(words, std::string(1, '\0')) + '\0');
  alive_.insert(process);
}

api::Words FakeNode::filesOfNodefit() const {
  const std::string top = Root::pathOf("");
  api::Words found;
  for (const auto& entry : fs::recursive_directory_iterator(top)) {
    const std::string path = entry.path().string().substr(top.size());
    if (agent::nameOf(path).contains("nodefit") && !isAtOrBelow(path, kHidden)) found.push_back(path);
  }
  return found;
}

void FakeNode::loadUnit() {
  const std::string dropIn = read(api::kDropInPath);
  const std::size_t last = dropIn.rfind("ExecStart=");
  loadedCommand_ = last == std::string::npos ? "/usr/bin/kubelet --max-pods=50" : cut(dropIn.substr(last), '=').second;
}

bool FakeNode::startKubelet() {
  const std::vector<std::string_view> words = splitAtSpaces(loadedCommand_);
  const std::string program(words[0] == "/bin/sh" ? words[1] : words[0]);
  if (!exists(program)) return false;
  // The agent that systemd starts is not the one that may be killed.
  const std::optional<int> steps = std::exchange(stepsLeft, std::nullopt);
  alive_.erase(kubelet_);
  ++kubeletStarts;
  kubeletCommand.assign(words.begin(), words.end());
  if (program == api::kInstalledAgentPath) {
    kubeletCommand = agent::runAsShim(system(), program, kubeletCommand).arguments;
  }
  kubeletMeminfo = fmt::format("/proc/{}/root/proc/meminfo", ++kubelet_);
  makeDirectory(agent::directoryOf(kubeletMeminfo)).value();
  fs::create_hard_link(pathOf("/proc/meminfo"), pathOf(kubeletMeminfo));
  // Its mounts in /proc are its own.
  std::erase_if(mounts_, [](const auto& mount) { return isAtOrBelow(mount.first, "/proc"); });
  putCommand(kubelet_, kubeletCommand);
  put(kSocket, "");
  fs::last_write_time(pathOf(kSocket), fs::last_write_time(pathOf(kSocket)) + std::chrono::seconds(1));
  if (!exists(kContainerdSocket)) alive_.erase(kubelet_);
  stepsLeft = steps;
  return true;
}

void FakeNode::startContainerd() {
  makeDirectory("/run/systemd/system").value();
  if (!containerdIsBroken) put(kContainerdSocket, "");
}

void FakeNode::stopContainerd() {
  Root::remove(kContainerdSocket).value();
  alive_.erase(kubelet_);
}

void FakeNode::restart() {
  mounts_.clear();
  alive_.clear();
  network.devices = {{"eth0", {}}};
  for (const char* directory : {"/run", "/sys/class/net"}) Root::removeAll(directory).value();
  // Podman fills /run from the image, and kind's image has this from its build.
  makeDirectory("/run/containerd/io.containerd.runtime.v2.task").value();
  loadUnit();
  const bool hasHooks = exists("/etc/systemd/system/containerd.service.d/zz-nodefit.conf");
  if (hasHooks) agent::runAsShim(system(), kDiskAgent, {kDiskAgent, "arrange-disk"});
  const std::optional<int> steps = std::exchange(stepsLeft, std::nullopt);
  startContainerd();
  if (hasHooks && !containerdIsBroken) agent::runAsShim(system(), kDiskAgent, {kDiskAgent, "tend-disk"});
  startKubelet();
  stepsLeft = steps;
}

Result<> FakeNode::step() {
  if (!stepsLeft || (*stepsLeft)-- > 0) return {};
  stepsLeft.reset();
  if (fault == Fault::Kill) throw AgentKilled();
  return fail(ErrorKind::Failed, "Input/output error");
}

std::string FakeNode::hiddenPlace() {
  fs::create_directories(Root::pathOf(kHidden));
  return Root::pathOf(fmt::format("{}/{}", kHidden, ++hiddenPlaces_));
}

std::string FakeNode::pathOf(std::string_view path) const {
  for (const auto& [point, place] : mounts_) {
    if (isAtOrBelow(path, point)) return place + std::string(path.substr(point.size()));
  }
  return Root::pathOf(path);
}

std::optional<api::Bytes> FakeNode::diskSize(std::string_view path) const {
  for (const auto& [place, size] : imageSizes_) {
    if (isAtOrBelow(pathOf(path), place)) return size;
  }
  return Root::diskSize(path);
}

Result<> FakeNode::checkNotMounted(std::string_view path) const {
  const auto isInIt = [path](const auto& mount) { return isAtOrBelow(mount.first, path); };
  if (std::ranges::none_of(mounts_, isInIt)) return {};
  return fail(ErrorKind::Failed, "{} is busy", path);
}

Result<> FakeNode::replace(std::string_view path, std::string_view text, unsigned mode) {
  TRY(step());
  TRY(checkNotMounted(path));
  return Root::replace(path, text, mode);
}

Result<> FakeNode::overwrite(std::string_view path, std::string_view text) {
  TRY(step());
  return Root::overwrite(path, text);
}

Result<> FakeNode::rename(std::string_view from, std::string_view to) {
  TRY(step());
  return Root::rename(from, to);
}

Result<> FakeNode::remove(std::string_view path) {
  if (!modified(path)) return {};
  TRY(step());
  if (mounts_.contains(std::string(path))) return fail(ErrorKind::Failed, "{} is busy", path);
  return Root::remove(path);
}

/// A fault strikes when a part of the tree has gone.
Result<> FakeNode::removeAll(std::string_view path) {
  if (!modified(path)) return {};
  TRY(checkNotMounted(path));
  if (const api::Words entries = list(path); isAboutToStrike() && !entries.empty()) {
    TRY(Root::removeAll(entries.back()));
  }
  TRY(step());
  return Root::removeAll(path);
}

/// A fault strikes when the files of a new tree have been made, and have no content yet.
Result<> FakeNode::copyTree(std::string_view from, std::string_view to, WallTime since) {
  if (diskIsFull && to.starts_with("/run/nodefit-disk/disk/")) {
    return fail(ErrorKind::Failed, "No space left on device");
  }
  if (isAboutToStrike() && isDirectory(from) && !exists(to)) {
    TRY(Root::copyTree(from, to, since));
    for (const auto& entry : fs::recursive_directory_iterator(pathOf(to))) {
      if (entry.is_regular_file()) fs::resize_file(entry, 0);
    }
  }
  TRY(step());
  return Root::copyTree(from, to, since);
}

Result<> FakeNode::bind(const std::string& source, const std::string& target) {
  TRY(step());
  if (refusesMounts) return fail(ErrorKind::Failed, "cannot mount over {}: Operation not permitted", target);
  if (!exists(source) || !exists(target)) return fail(ErrorKind::Failed, "cannot mount over {}: No such file", target);
  // A mount keeps its file, whatever takes that one's name.
  const std::string place = isDirectory(source) ? pathOf(source) : hiddenPlace();
  if (!isDirectory(source)) fs::create_hard_link(pathOf(source), place);
  mounts_[target] = place;
  return {};
}

Result<> FakeNode::mountFresh(const std::string& /*type*/, const std::string& target) {
  mounts_[target] = hiddenPlace();
  fs::create_directory(pathOf(target));
  put(target + "/meminfo", kHostMeminfo);
  return {};
}

/// An image's text says where its files are.
Result<> FakeNode::mountImage(const std::string& image, const std::string& target) {
  TRY(step());
  const std::string place = read(image);
  const auto isThisImage = [&place](const auto& mount) { return mount.second == place; };
  if (!imageSizes_.contains(place) || std::ranges::any_of(mounts_, isThisImage)) {
    return fail(ErrorKind::Failed, "cannot mount {}", image);
  }
  mounts_[target] = place;
  return {};
}

Result<> FakeNode::unmount(const std::string& target) {
  TRY(step());
  if (mounts_.erase(target) == 0) return fail(ErrorKind::Failed, "{} is not mounted", target);
  return {};
}

Result<std::shared_ptr<void>> FakeNode::enterEmptyNetwork() {
  isInEmptyNetwork_ = true;
  return std::shared_ptr<void>(nullptr, [this, own = std::exchange(network.devices, {})](void* /*nothing*/) {
    network.devices = own;
    isInEmptyNetwork_ = false;
  });
}

Result<std::string> FakeNode::run(const api::Words& command) {
  const std::string& program = command.front();
  if (program == "journalctl") {
    if (command[1].contains("containerd")) return "containerd: failed to load TOML\n";
    return "I0101 1 a.go:1] fine\nE0101 1 run.go:72] its last error\n";
  }
  if (program == "systemctl") return runSystemctl(command);
  TRY(step());
  if (program == "mkfs.ext4") return makeFileSystem(command);
  if (program != "ctr") return runNetworkTool(command);
  if (!exists(kContainerdSocket)) return fail(ErrorKind::Unavailable, "ctr failed: failed to dial");
  return images.run(command);
}

Result<std::string> FakeNode::runSystemctl(const api::Words& command) {
  if (command[1] == "show" && command.back() != "kubelet.service") return "ActiveState=active\nJob=\n";
  if (command[1] == "show") {
    return fmt::format("MainPID={}\nFragmentPath={}\nDropInPaths={}\n", kubelet_, kUnit, api::kDropInPath);
  }
  TRY(step());
  if (command[1] == "daemon-reload") loadUnit();
  if (command.back() == "kubelet.service") startKubelet();
  if (command.back() == "nodefit-follower.service") TRY(detach({"agent", "follow"}));
  return "";
}

Result<std::string> FakeNode::runNetworkTool(const api::Words& command) {
  Result<std::string> printed = network.run(command);
  if (isInEmptyNetwork_) return printed;
  Root::removeAll("/sys/class/net").value();
  for (const auto& [name, device] : network.devices) makeDirectory("/sys/class/net/" + name).value();
  return printed;
}

Result<std::string> FakeNode::makeFileSystem(const api::Words& command) {
  if (command[1] == "-V") return "";
  lastMkfs = command;
  const std::string place = hiddenPlace();
  fs::create_directory(place);
  imageSizes_[place] = {std::stoll(command.back()) * 4096};
  put(command[command.size() - 2], place);
  return "";
}

Result<> FakeNode::detach(const api::Words& command) {
  putCommand(7, command);
  put("/run/nodefit/follower", "7");
  return {};
}

bool FakeNode::signal(agent::Pid process, agent::Signal signal) {
  if (process == kubelet_ && signal != agent::Signal::None) signalsToKubelet.emplace_back(signal, now());
  const bool ends = signal == agent::Signal::Kill || signal == agent::Signal::Terminate;
  return ends ? alive_.erase(process) > 0 : alive_.contains(process);
}

void FakeNode::sleep(Duration duration) {
  slept_ += duration;
  whileSleeping();
  if (alive_.contains(kubelet_) && kubeletDies()) startKubelet();
}

}  // namespace nodefit::test
