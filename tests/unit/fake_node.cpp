#include "fake_node.h"

#include <unistd.h>

namespace nodefit::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kUnit = "/etc/systemd/system/kubelet.service";
constexpr const char* kSocket = "/var/lib/kubelet/device-plugins/kubelet.sock";

std::string newFolder() {
  std::string name = fs::canonical(fs::temp_directory_path()) / "fake-node-XXXXXX";
  return mkdtemp(name.data());
}

}  // namespace

FakeNode::FakeNode() : Root(newFolder()) {
  put("/proc/self/exe", kAgentBytes);
  put("/proc/meminfo", kHostMeminfo);
  put("/proc/net/unix", fmt::format("0: {}\n", kSocket));
  put("/sys/fs/cgroup/cgroup.controllers", "cpu memory");
  put("/sys/fs/cgroup/kubepods/memory.max", "max");
  put("/sys/fs/cgroup/kubepods/cpu.weight", "157");
  put("/sys/devices/system/cpu/online", "0-3\n");
  put("/sys/devices/system/node/node0/cpulist", "0-3\n");
  put("/usr/bin/kubelet", "kubelet");
  put(kRunc, "runc");
  put(kUnit, "[Service]\nExecStart=/usr/bin/kubelet \\\n# A comment.\n  --max-pods=50\n");
  loadUnit();
  startKubelet();
}

FakeNode::~FakeNode() { fs::remove_all(pathOf("")); }

void FakeNode::putCommand(agent::Pid process, const api::Words& words) {
  put(fmt::format("/proc/{}/cmdline", process), join(words, std::string(1, '\0')) + '\0');
  alive_.insert(process);
}

api::Words FakeNode::filesOfNodefit() const {
  api::Words found;
  for (const auto& entry : fs::recursive_directory_iterator(pathOf(""))) {
    if (entry.path().filename().string().contains("nodefit")) {
      found.push_back(entry.path().string().substr(pathOf("").size()));
    }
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
  if (program == api::kInstalledAgentPath) kubeletCommand = agent::standIn(system(), program, kubeletCommand).arguments;
  // Its mounts are its own.
  kubeletMeminfo = fmt::format("/proc/{}/root/proc/meminfo", ++kubelet_);
  makeFolder(agent::folderOf(kubeletMeminfo)).value();
  fs::create_hard_link(pathOf("/proc/meminfo"), pathOf(kubeletMeminfo));
  std::ignore = unmount("/proc/meminfo");
  putCommand(kubelet_, kubeletCommand);
  put(kSocket, "");
  fs::last_write_time(pathOf(kSocket), fs::last_write_time(pathOf(kSocket)) + std::chrono::seconds(1));
  stepsLeft = steps;
  return true;
}

void FakeNode::step() {
  if (stepsLeft && (*stepsLeft)-- == 0) {
    stepsLeft.reset();
    throw AgentKilled();
  }
}

Result<> FakeNode::replace(std::string_view path, std::string_view text, unsigned mode) {
  step();
  return Root::replace(path, text, mode);
}

Result<> FakeNode::overwrite(std::string_view path, std::string_view text) {
  step();
  return Root::overwrite(path, text);
}

Result<> FakeNode::remove(std::string_view path) {
  if (!modified(path)) return {};
  step();
  if (mounts_.contains(std::string(path))) return fail(ErrorKind::Failed, "{} is busy", path);
  return Root::remove(path);
}

Result<> FakeNode::bind(const std::string& source, const std::string& target) {
  step();
  if (refusesMounts) return fail(ErrorKind::Failed, "cannot mount over {}: Operation not permitted", target);
  fs::rename(pathOf(target), pathOf(target + ".covered"));
  fs::create_hard_link(pathOf(source), pathOf(target));
  mounts_.insert(target);
  return {};
}

Result<> FakeNode::bindFolder(const std::string& source, const std::string& target) {
  step();
  fs::copy(pathOf(source), pathOf(target), fs::copy_options::create_hard_links | fs::copy_options::recursive);
  mounts_.insert(target);
  return {};
}

Result<> FakeNode::mountFresh(const std::string& /*type*/, const std::string& target) {
  put(target + "/meminfo", kHostMeminfo);
  mounts_.insert(target);
  return {};
}

Result<> FakeNode::unmount(const std::string& target) {
  step();
  if (mounts_.erase(target) == 0) return fail(ErrorKind::Failed, "{} is not mounted", target);
  const bool wasFolder = isFolder(target);
  fs::remove_all(pathOf(target));
  return wasFolder ? makeFolder(target) : rename(target + ".covered", target);
}

Result<std::string> FakeNode::run(const api::Words& command) {
  if (command[0] == "journalctl") return "I0101 1 a.go:1] fine\nE0101 1 run.go:72] its last words\n";
  if (command[1] == "show") {
    return fmt::format("MainPID={}\nFragmentPath={}\nDropInPaths={}\n", kubelet_, kUnit, api::kDropInPath);
  }
  step();
  if (command[1] == "daemon-reload") loadUnit();
  if (command.back() == "kubelet.service") startKubelet();
  if (command.back() == "nodefit-follower.service") TRY(detach({"agent", "follow"}));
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
