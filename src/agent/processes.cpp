#include "processes.h"

namespace nodefit::agent {

std::vector<Pid> allProcesses(const Root& files) {
  std::vector<Pid> processes;
  for (const std::string& entry : files.list("/proc")) {
    if (const auto number = toInteger(nameOf(entry))) processes.push_back(*number);
  }
  return processes;
}

Words commandOf(const Root& files, Pid process) {
  const std::string text = files.read(fmt::format("/proc/{}/cmdline", process));
  std::vector<std::string_view> words = split(text, '\0');
  if (words.back().empty()) words.pop_back();
  return {words.begin(), words.end()};
}

std::string shortNameOf(const Root& files, Pid process) {
  return files.readWord(fmt::format("/proc/{}/comm", process));
}

std::optional<Pid> processIn(const System& node, std::string_view pidFile) {
  const Pid process = toInteger(node.files.readWord(pidFile)).value_or(0);
  return process > 0 && node.kernel.signal(process, Signal::None) ? std::optional(process) : std::nullopt;
}

bool listensOn(const Root& files, int port) {
  // A listening socket has state 0A, and a remote address of zeros.
  const auto isIn = [&](const char* table, int addressDigits) {
    return files.read(table).contains(fmt::format(":{:04X} {:0{}}:0000 0A", port, 0, addressDigits));
  };
  return isIn("/proc/net/tcp", 8) || isIn("/proc/net/tcp6", 32);
}

bool waitUntil(Kernel& kernel, Duration patience, const std::function<bool()>& condition) {
  const WallTime deadline = kernel.now() + patience;
  while (!condition()) {
    if (kernel.now() >= deadline) return false;
    kernel.sleep(Duration(20));
  }
  return true;
}

}  // namespace nodefit::agent
